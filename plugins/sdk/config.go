package sdk

import (
	"encoding/json"
	"strings"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Config is how one run has set a provider up.
type Config[O any] struct {
	// Options are the user's. The option `env` is applied by the host, and is
	// never among them.
	Options O
	// HostEnv has those of the provider's declared host variables that are set.
	HostEnv map[string]string
	// Repository is the root of the user's checkout, which relative host paths
	// start from. It is empty if there is none.
	Repository string
}

func decodeConfig[O any](config *pb.Config) (Config[O], error) {
	out := Config[O]{HostEnv: envMap(config.GetHostEnv()), Repository: string(config.GetRepository())}
	if options := config.GetOptions(); len(options) > 0 {
		if err := json.Unmarshal(options, &out.Options); err != nil {
			return out, Failf(FailureInvalid, "the options of %s: %v", config.GetProvider(), err)
		}
	}
	return out, nil
}

func envMap(entries [][]byte) map[string]string {
	env := make(map[string]string, len(entries))
	for _, entry := range entries {
		name, value, _ := strings.Cut(string(entry), "=")
		env[name] = value
	}
	return env
}

package pluginhost

import (
	"os"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// inheritedEnv is all that a plugin's process gets of the host's environment. A
// provider declares what else it needs, and that travels with each call.
var inheritedEnv = []string{
	"PATH", "HOME", "TMPDIR", "LANG", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
}

// pluginEnv is the environment of a plugin's process, beside the handshake's.
func pluginEnv(checkout string) []string {
	return append(pick(inheritedEnv, nil), "PATH="+strings.Join(files.SearchPath(checkout), ":"))
}

// pick returns NAME=value for each name that is set in from, or in the host's
// environment if that is nil.
func pick(names []string, from map[string]string) []string {
	var env []string
	for _, name := range names {
		value, ok := from[name]
		if from == nil {
			value, ok = os.LookupEnv(name)
		}
		if ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

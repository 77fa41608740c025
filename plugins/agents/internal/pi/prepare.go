package pi

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/vendors"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// folder is pi's own, in a home. On the host, folderVariable may move it.
	folder         = ".pi/agent"
	folderVariable = "PI_CODING_AGENT_DIR"

	renewLogin = "Use `pi` with that model on the host, which renews a login, or type /login there"
)

func prepare(_ context.Context, config sdk.Config[Options], situation sdk.Situation, _ bool) (preparation sdk.Preparation, err error) {
	if config.Options.Login {
		logins := vendors.Logins{HostFolder: cliagent.HostFolder(config.HostEnv, folderVariable, folder), SandboxFolder: folder, Cure: renewLogin}
		if preparation, err = logins.Lend(vendors.Model(config.Options.Model)); err != nil {
			return preparation, err
		}
	}
	preparation.Files = append(preparation.Files, gateways(situation.Env)...)
	return preparation, nil
}

// gateways stands in for the variables, which pi does not read. It is an
// extension, since writing models.json would replace one that the image has.
func gateways(env map[string]string) []sdk.HomeFile {
	var calls string
	addresses := keys.Gateways(env)
	for _, vendor := range slices.Sorted(maps.Keys(addresses)) {
		calls += fmt.Sprintf("  pi.registerProvider(%s, { baseUrl: %s });\n", cliagent.Quote(vendor), cliagent.Quote(addresses[vendor]))
	}
	if calls == "" {
		return nil
	}
	source := "export default function (pi) {\n" + calls + "}\n"
	return []sdk.HomeFile{{Path: folder + "/extensions/sandcastle-gateways.js", Content: []byte(source), Temporary: true}}
}

func loginCure(o Options, env map[string]string) string {
	model := vendors.Model(o.Model)
	switch {
	case o.Login:
		return renewLogin
	case env[oauthToken] != "" && strings.HasPrefix(model, "anthropic/"):
		return "Set a valid " + oauthToken + " " + cliagent.WhereToSet + ", or unset it so that " + keys.Key(model) + " is used"
	}
	return keys.KeyCure(model)
}

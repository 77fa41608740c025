package copilot

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Model: "claude-sonnet-4-6", Effort: "high"}}}

var cli = agenttest.RealCLI[Options]{Host: host, Key: providerKey}

func TestRealCLI(t *testing.T) {
	t.Setenv("SANDCASTLE_TEST_AGENTS", testenv.Setting(t, "SANDCASTLE_TEST_COPILOT", "Copilot's CLI, from scripts/agents/install-copilot"))
	box := agenttest.NewBox(t)
	box.Env = map[string]string{
		providerURL: agenttest.ModelURL, "COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_OFFLINE": "true",
		"SSL_CERT_FILE": "/opt/agents/roots.pem",
	}
	cli.Check(t, box, map[string]func(*testing.T, agenttest.Box){"no key": testNoKey})
}

func testNoKey(t *testing.T, box agenttest.Box) {
	clear(box.Env)
	host.Run(t, box, "Work").WantFailure(t, sdk.FailureLogin, "No authentication", githubToken)
}

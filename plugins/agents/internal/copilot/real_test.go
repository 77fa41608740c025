package copilot

import (
	"bytes"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Model: "claude-sonnet-4-6", Effort: "high"}}}

func TestRealCLI(t *testing.T) {
	t.Setenv("SANDCASTLE_TEST_AGENTS", testenv.Setting(t, "SANDCASTLE_TEST_COPILOT", "Copilot's CLI, from scripts/agents/install-copilot"))
	box := agenttest.NewBox(t)
	box.Env = map[string]string{
		providerURL: agenttest.ModelURL, providerKey: "dummy", "COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_OFFLINE": "true",
		"SSL_CERT_FILE": "/opt/agents/roots.pem",
	}
	box.Script = agenttest.WorkScript()
	for name, test := range map[string]func(*testing.T, agenttest.Box){
		"sessions": testSessions,
		"401":      testRejectedKey,
		"no key":   testNoKey,
		"terminal": testTerminal,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, box.Fresh(t))
		})
	}
}

func testSessions(t *testing.T, first agenttest.Box) {
	// The prompt has the agent's words in it, and is too long for an argument.
	resuming := host.CheckWork(t, first, "Say "+agenttest.Words+strings.Repeat(" and more", 15_000), 0)
	if got := wantInteraction(t, resuming, "@someone"); got != resuming.Resume {
		t.Errorf("the interface resumed %s as %s", resuming.Resume, got)
	}
}

func testRejectedKey(t *testing.T, box agenttest.Box) {
	box.Env[providerKey] = "wrong"
	outcome := host.Run(t, box, "Work")
	outcome.WantFailure(t, sdk.FailureLogin, "401", providerKey, ".sandcastle/.env")
	if outcome.Words() != "" {
		t.Errorf("an error passed for the agent's words: %q", outcome.Words())
	}
}

func testNoKey(t *testing.T, box agenttest.Box) {
	clear(box.Env)
	host.Run(t, box, "Work").WantFailure(t, sdk.FailureLogin, "No authentication", githubToken)
}

func testTerminal(t *testing.T, box agenttest.Box) {
	const prompt = "--version @someone"
	id := wantInteraction(t, box, prompt)
	if session := host.Export(t, box, id); !bytes.Contains(session, []byte(prompt)) {
		t.Errorf("the session lacks the prompt: %.2000s", session)
	}
}

// wantInteraction lets the interface commit, and returns the session's id if that is known.
func wantInteraction(t *testing.T, box agenttest.Box, prompt string) string {
	t.Helper()
	// An interface may draw words in pieces, but some piece of these is long enough.
	box.Script = []string{"-command", agenttest.Commit, "-words", strings.Repeat("Ж", 100)}
	id := host.Interact(t, box, prompt, "ЖЖ").SessionID
	box.WantCommit(t)
	return id
}

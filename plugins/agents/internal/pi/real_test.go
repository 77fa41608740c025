package pi

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Effort: "high"}}}

func TestRealCLI(t *testing.T) {
	box := agenttest.NewBox(t)
	box.Env = map[string]string{"ANTHROPIC_BASE_URL": agenttest.ModelURL + "/v1/", "ANTHROPIC_API_KEY": "dummy"}
	box.Script = agenttest.WorkScript()
	for name, test := range map[string]func(*testing.T, agenttest.Box){
		"sessions": testSessions,
		"401":      testRejectedKey,
		"no key":   testNoKey,
		"terminal": testTerminal,
		"login":    testLogin,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, box.Fresh(t))
		})
	}
}

func testSessions(t *testing.T, first agenttest.Box) {
	const priceOfReply = 0.0010825
	// pi echoes the prompt, which has the agent's words in it.
	resuming := host.CheckWork(t, first, "Say "+agenttest.Words, priceOfReply)
	if got := wantInteraction(t, resuming, "@someone"); got != resuming.Resume {
		t.Errorf("the interface resumed %s as %s", resuming.Resume, got)
	}
}

func testRejectedKey(t *testing.T, box agenttest.Box) {
	box.Env["ANTHROPIC_API_KEY"] = "wrong"
	outcome := host.Run(t, box, "Work")
	outcome.WantFailure(t, sdk.FailureLogin, "401", "ANTHROPIC_API_KEY", ".sandcastle/.env")
	if outcome.Words() != "" {
		t.Errorf("an error passed for the agent's words: %q", outcome.Words())
	}
}

func testNoKey(t *testing.T, box agenttest.Box) {
	delete(box.Env, "ANTHROPIC_API_KEY")
	host.Run(t, box, "Work").WantFailure(t, sdk.FailureLogin, "no key", "ANTHROPIC_API_KEY")
}

func testLogin(t *testing.T, box agenttest.Box) {
	delete(box.Env, "ANTHROPIC_API_KEY")
	home := t.TempDir()
	agenttest.WriteFile(t, filepath.Join(home, ".pi/agent/auth.json"),
		`{"anthropic":{"type":"oauth","access":"dummy","refresh":"once","expires":99999999999999}}`)
	host := host
	host.Config.Options.Login, host.Config.HostEnv = true, map[string]string{"HOME": home}
	// This prompt is too long for an argument.
	host.Run(t, box, strings.Repeat("More. ", 30_000)+agenttest.Codeword).WantSuccess(t, scriptedmodel.Remembered+agenttest.Words)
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

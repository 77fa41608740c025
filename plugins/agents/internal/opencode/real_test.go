package opencode

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Effort: "high"}}}

func TestRealCLI(t *testing.T) {
	box := agenttest.NewBox(t)
	box.Env = map[string]string{
		"ANTHROPIC_BASE_URL": agenttest.ModelURL, "ANTHROPIC_API_KEY": "dummy",
		// It would seek its list of models, and a package for plugins, and go on without them.
		"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true",
	}
	box.Script = agenttest.WorkScript()
	for name, test := range map[string]func(*testing.T, agenttest.Box){
		"sessions":   testSessions,
		"401":        testRejectedKey,
		"no key":     testNoKey,
		"terminal":   testTerminal,
		"unconfined": testUnconfined,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, box.Fresh(t))
		})
	}
}

func testSessions(t *testing.T, first agenttest.Box) {
	const priceOfReply = 0.0010825
	// The prompt has the agent's words in it, and is too long for an argument.
	resuming := host.CheckWork(t, first, "Say "+agenttest.Words+strings.Repeat(" and more", 15_000), priceOfReply)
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

func testTerminal(t *testing.T, box agenttest.Box) {
	const prompt = "--version @someone"
	wantInteraction(t, box, prompt)
	var list bytes.Buffer
	if _, err := box.Exec(t.Context(), sdk.Command{Argv: []string{program, "session", "list"}, Stdout: &list}); err != nil {
		t.Fatal(err)
	}
	id := regexp.MustCompile(`ses_\w+`).FindString(list.String())
	if session := host.Export(t, box, id); !bytes.Contains(session, []byte(prompt)) || !bytes.Contains(session, []byte(`"variant": "high"`)) {
		t.Errorf("the session lacks the prompt or the effort: %.2000s", session)
	}
}

func testUnconfined(t *testing.T, box agenttest.Box) {
	box.Unconfined = true
	host.Interact(t, box, "Work", "Permission required")
}

// wantInteraction lets the interface commit, and returns the session's id if that is known.
func wantInteraction(t *testing.T, box agenttest.Box, prompt string) string {
	t.Helper()
	// The model's words would come too early, as the session's title.
	box.Script = []string{"-command", agenttest.Commit + ` && printf '\320\226\320\226'`}
	id := host.Interact(t, box, prompt, "ЖЖ").SessionID
	box.WantCommit(t)
	return id
}

package opencode

import (
	"bytes"
	"regexp"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Effort: "high"}}}

var cli = agenttest.RealCLI[Options]{
	Host: host, Key: "ANTHROPIC_API_KEY", Price: agenttest.PriceOfReply,
	// The model's words would come too early, as the session's title.
	OnScreen: []string{"-command", agenttest.Commit + ` && printf '\320\226\320\226'`},
}

func TestRealCLI(t *testing.T) {
	box := agenttest.NewBox(t)
	box.Env = map[string]string{
		"ANTHROPIC_BASE_URL": agenttest.ModelURL,
		// It would seek its list of models, and a package for plugins, and go on without them.
		"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true",
	}
	cli.Check(t, box, map[string]func(*testing.T, agenttest.Box){"terminal": testTerminal, "unconfined": testUnconfined})
}

func testTerminal(t *testing.T, box agenttest.Box) {
	cli.WantInteraction(t, box, agenttest.OddPrompt)
	var list bytes.Buffer
	if _, err := box.Exec(t.Context(), sdk.Command{Argv: []string{program, "session", "list"}, Stdout: &list}); err != nil {
		t.Fatal(err)
	}
	id := regexp.MustCompile(`ses_\w+`).FindString(list.String())
	if session := host.Export(t, box, id); !bytes.Contains(session, []byte(agenttest.OddPrompt)) || !bytes.Contains(session, []byte(`"variant": "high"`)) {
		t.Errorf("the session lacks the prompt or the effort: %.2000s", session)
	}
}

func testUnconfined(t *testing.T, box agenttest.Box) {
	box.Unconfined = true
	host.Interact(t, box, "Work", "Permission required")
}

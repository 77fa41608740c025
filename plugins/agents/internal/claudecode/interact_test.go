package claudecode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
)

func TestInteract(t *testing.T) {
	box := newBox(t).Elsewhere(t)
	box.Env[apiKey], box.Script = "a-dummy-key-of-more-than-twenty-letters", []string{"-expect", "zebra"}
	host.Interact(t, box, "--version of the zebra", "Remembered.")

	// This home has the CLI's state already, as after its installer or a hook.
	box = box.Fresh(t)
	state := filepath.Join(box.HomeDir, ".claude.json")
	agenttest.WriteFile(t, state, "{\n\"kept\": \"from the image\"\n}")
	id := host.Run(t, box, "Remember the zebra.").Session(t)
	box.Resume, box.Fork, box.Script = id, true, append(box.Script, "-words", "Forked")
	if fork := host.Interact(t, box, "mcp", "Remembered. Forked").SessionID; fork == id || len(host.Export(t, box, fork)) == 0 {
		t.Errorf("the fork of %s is %s", id, fork)
	}
	if got, err := os.ReadFile(state); !strings.Contains(string(got), "from the image") {
		t.Errorf("the state is now %s (%v)", got, err)
	}
}

func TestUnconfined(t *testing.T) { host.CheckUnconfined(t, "dangerous", "IS_SANDBOX", "--settings") }

package claudecode

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestSessions(t *testing.T) {
	box := newBox(t)
	box.Env[apiKey] = "dummy"
	host.CheckSessions(t, box, func(t *testing.T, o agenttest.Outcome) { checkSpent(t, o, 2) })
}

// A CLI that is killed leaves no record of its totals.
func TestResumeWithoutTotals(t *testing.T) {
	box := newBox(t)
	box.Env[apiKey] = "dummy"
	id := host.Run(t, box, "Begin.").Session(t)
	session := regexp.MustCompile(`(?m)^\{"type":"cost-state".*\n`).ReplaceAll(host.Export(t, box, id), nil)
	checkSpent(t, host.Run(t, host.Import(t, box.Fresh(t), id, session), "Go on."), 1)
}

func TestTheHostsCLIOpensTheHostPath(t *testing.T) {
	sandbox := newBox(t)
	sandbox.Env[apiKey], sandbox.Script = "dummy", []string{"-expect", "zebra"}
	id := host.Run(t, sandbox, "Remember the zebra.").Session(t)

	users := sandbox.Elsewhere(t)
	users.Workspace += "/😀" + strings.Repeat("x", maxFolder)
	host := host
	host.Config.HostEnv, host.Config.Repository = map[string]string{"HOME": users.HomeDir}, users.Workspace
	path := host.Locate(t, sandbox, id).HostPath
	agenttest.WriteFile(t, path, string(host.Export(t, sandbox, id)))

	// A fork goes into the folder that the CLI itself chooses for the checkout.
	for _, flags := range [][]string{nil, {"--fork-session"}} {
		var said bytes.Buffer
		_, err := users.Exec(t.Context(), sdk.Command{
			Argv: append([]string{program, "--print", "Go on.", "--resume", id}, flags...),
			Env:  []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}, Stdout: &said, Stderr: &said,
		})
		if !strings.Contains(said.String(), scriptedmodel.Remembered) {
			t.Fatalf("claude --resume said %q (%v)", &said, err)
		}
	}
	if projects, err := os.ReadDir(filepath.Join(path, "..", "..")); len(projects) != 1 {
		t.Errorf("the CLI's folder is not that of %s: %v (%v)", path, projects, err)
	}

	host.Config.Repository = "/another/checkout"
	if got := host.Locate(t, sandbox, id).HostPath; got != path {
		t.Errorf("a session of another folder is sought at %s, not %s", got, path)
	}
}

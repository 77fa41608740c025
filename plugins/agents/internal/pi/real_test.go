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

const codeword = "marzipan"

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Effort: "high"}}}

func TestRealCLI(t *testing.T) {
	box := agenttest.NewBox(t)
	box.Env = map[string]string{"ANTHROPIC_BASE_URL": agenttest.ModelURL + "/v1/", "ANTHROPIC_API_KEY": "dummy"}
	box.Script = []string{"-key", "dummy", "-expect", codeword, "-command", agenttest.Commit, "-command", "exit 3"}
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
	// pi echoes the prompt, which has the agent's words in it.
	id := wantWork(t, first, "Remember "+codeword+". Say "+agenttest.Words)
	session := host.Export(t, first, id)

	resumed := host.Import(t, first.Elsewhere(t), id, session)
	if got := wantWork(t, resumed, "Go on"); got != id {
		t.Errorf("resumed %s as %s", id, got)
	}

	// This home has the session already, tied to another workspace.
	forked := first.Fresh(t)
	forked.HomeDir, forked.Workspace = resumed.HomeDir, "/srv/\"third\""
	forked = host.Import(t, forked, id, session)
	forked.Fork = true
	fork := wantWork(t, forked, "Branch off")
	const mark = "Branch off"
	if fork == id || !bytes.Contains(host.Export(t, forked, fork), []byte(mark)) || bytes.Contains(host.Export(t, forked, id), []byte(mark)) {
		t.Errorf("the fork %s is not apart from %s", fork, id)
	}

	if got := wantInteraction(t, host.Import(t, first.Elsewhere(t), id, session), "@someone"); got != id {
		t.Errorf("the interface resumed %s as %s", id, got)
	}
}

// wantWork runs the whole script, and returns the session's id.
func wantWork(t *testing.T, box agenttest.Box, prompt string) string {
	t.Helper()
	outcome := host.Run(t, box, prompt)
	outcome.WantSuccess(t, scriptedmodel.Remembered+agenttest.Words)
	box.WantCommit(t)
	calls, results := agenttest.Events[sdk.ToolCall](outcome), agenttest.Events[sdk.ToolResult](outcome)
	if len(calls) != 2 || len(results) != 2 || calls[0].Name != "bash" || calls[0].Input != agenttest.Commit ||
		results[0].ID != calls[0].ID || !strings.HasPrefix(results[0].Output, box.Workspace+"\n") || results[0].Failed || !results[1].Failed {
		t.Errorf("calls %v, results %v", calls, results)
	}
	const replies = 3
	want := sdk.Usage{
		InputTokens: replies * scriptedmodel.InputTokens, OutputTokens: replies * scriptedmodel.OutputTokens,
		CacheReadTokens: replies * scriptedmodel.CacheReadTokens, CacheWriteTokens: replies * scriptedmodel.CacheWriteTokens,
	}
	const priceOfReply = 0.0010825
	if got, cost := outcome.Spent(); got != want || int(cost/priceOfReply+0.5) != replies {
		t.Errorf("spent %+v and $%v, want %+v", got, cost, want)
	}
	return outcome.Session(t)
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
	host.Run(t, box, strings.Repeat("More. ", 30_000)+codeword).WantSuccess(t, scriptedmodel.Remembered+agenttest.Words)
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

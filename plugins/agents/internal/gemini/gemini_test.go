package gemini

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Model: "gemini-2.5-pro"}}}

var scenarios = []agenttest.Scenario{
	{Name: "commit", Script: []string{"-key", "dummy", "-command", agenttest.Commit}, Check: checkCommit},
}

func checkCommit(t *testing.T, o agenttest.Outcome) {
	o.WantSuccess(t, agenttest.Words)
	calls, results := agenttest.Events[sdk.ToolCall](o), agenttest.Events[sdk.ToolResult](o)
	if len(calls) != 1 || calls[0].Input != agenttest.Commit || !slices.Equal(results, []sdk.ToolResult{{ID: calls[0].ID, Output: "/workspace"}}) {
		t.Errorf("calls %v, results %v", calls, results)
	}
	wantTwoReplies(t, o)
}

func wantTwoReplies(t *testing.T, o agenttest.Outcome) {
	t.Helper()
	want := agenttest.Tokens(2)
	want.CacheWriteTokens = 0
	if got, _ := o.Spent(); got != want {
		t.Errorf("spent %+v, want %+v", got, want)
	}
}

func newBox(t *testing.T) agenttest.Box {
	t.Parallel()
	box := agenttest.NewBox(t)
	box.Env[baseURL], box.Env[apiKey] = agenttest.ModelURL, "dummy"
	return box
}

func TestRealCLI(t *testing.T) { host.Play(t, newBox(t), scenarios) }

func TestRecordings(t *testing.T) { host.Replay(t, scenarios) }

// It has no recording, since only the exit code gives the status.
func TestWrongKey(t *testing.T) {
	box := newBox(t)
	box.Script = []string{"-key", "other"}
	host.Run(t, box, "Work.").WantFailure(t, sdk.FailureLogin, "401", apiKey, ".sandcastle/.env")
}

func TestNoKey(t *testing.T) {
	box := newBox(t)
	clear(box.Env)
	host.Run(t, box, "Work.").WantFailure(t, sdk.FailureLogin, apiKey, "option login")
}

func TestAHomeWithSettingsOfItsOwn(t *testing.T) {
	box := newBox(t)
	agenttest.WriteFile(t, filepath.Join(box.HomeDir, ".gemini/settings.json"), `{"general":{"maxAttempts":1}}`)
	box.Script = agenttest.Always("429")
	host.Run(t, box, "Work.").WantFailure(t, sdk.FailureRateLimit, "429")
}

func TestSessions(t *testing.T) { host.CheckSessions(t, newBox(t), wantTwoReplies) }

func TestInteract(t *testing.T) {
	box := newBox(t)
	box.Script = []string{"-expect", "zebra"}
	id := host.Interact(t, box, "--version of the zebra", "Remembered.").SessionID

	host := host
	host.Config.HostEnv = map[string]string{"HOME": box.HomeDir}
	if onHost, err := os.ReadFile(host.Locate(t, box, id).HostPath); !bytes.Equal(onHost, host.Export(t, box, id)) {
		t.Errorf("the host's file is not the session (%v)", err)
	}

	box = host.Move(t, id, box, box.Elsewhere(t))
	box.Fork = true
	if _, err := interact(t.Context(), host.Config, box.Situation, "Go on."); err == nil {
		t.Error("a first prompt may overtake the session")
	}
	if fork := host.Interact(t, box, "", "of the zebra").SessionID; fork == id || len(host.Export(t, box, fork)) == 0 {
		t.Errorf("the fork of %s is %s", id, fork)
	}
}

func TestUnconfined(t *testing.T) { host.CheckUnconfined(t, "yolo", "--skip-trust", "GEMINI_SANDBOX") }

func loggedIn(t *testing.T, content string) agenttest.Host[Options] {
	return agenttest.LoggedIn(t, Provider, Options{Login: true}, ".gemini/"+loginFile, content)
}

func TestLogin(t *testing.T) {
	lender := loggedIn(t, `{"access_token":"lent-token","refresh_token":"withheld","id_token":"withheld","expiry_date":32503680000000}`)
	lender.WantLent(t, "lent-token")
	// The CLI cannot reach Google to check the token. It must not wait for a browser, nor use the key.
	lender.Run(t, newBox(t), "Work.").WantFailure(t, sdk.FailureLogin, "use `gemini` on the host")
}

func TestUnusableLogins(t *testing.T) {
	loggedIn(t, "").WantNoLogin(t, "sign in with Google")
	loggedIn(t, "{}").WantNoLogin(t, "no Google account")
	loggedIn(t, `{"access_token":"old","expiry_date":1000000}`).WantNoLogin(t, "expired")
}

func replay(t testing.TB, code int, lines ...string) agenttest.Outcome {
	return agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: &agenttest.Replay{Stdout: strings.Join(lines, "\n"), Code: code}})
}

func TestPiecesMakeMessages(t *testing.T) {
	piece := func(text string) string {
		return `{"type":"message","role":"assistant","delta":true,"content":"` + text + `"}`
	}
	outcome := replay(t, 0, `{"type":"message","role":"user","content":"the prompt"}`, piece("a"), `{"type":"novel","content":{}}`, piece("b"),
		`{"type":"tool_result","status":"error","error":{"message":"no"}}`, piece("c"),
		`{"type":"result","stats":{"total_tokens":18,"input_tokens":10,"cached":4,"output_tokens":5}}`)
	want := []sdk.Event{
		sdk.Text{Text: "a"}, sdk.Text{Text: "b"}, sdk.Text{EndsMessage: true}, sdk.ToolResult{Output: "no", Failed: true},
		sdk.Text{Text: "c"}, sdk.Text{EndsMessage: true}, sdk.Usage{InputTokens: 6, CacheReadTokens: 4, OutputTokens: 8},
	}
	if !slices.Equal(outcome.Events, want) || outcome.Err != nil {
		t.Errorf("got %v (%v), want %v", outcome.Events, outcome.Err, want)
	}
}

func TestVerdicts(t *testing.T) {
	const failed = `{"type":"result","status":"error"}`
	replay(t, 0, `{"type":"init"}`).WantFailure(t, sdk.FailureOther, "without a result")
	replay(t, 127).WantFailure(t, sdk.FailureOther, install)
	replay(t, 244, failed).WantFailure(t, sdk.FailureTransient)
	replay(t, 0, `{"type":"error","severity":"error","message":"Invalid stream"}`, failed).WantFailure(t, sdk.FailureOther, "Invalid stream")
	// Google answers a wrong key with 400.
	replay(t, 144, `{"type":"result","status":"error","error":{"message":"[API Error: {\"code\":400,\"message\":\"API key not valid.\"}]"}}`).
		WantFailure(t, sdk.FailureLogin, apiKey)
}

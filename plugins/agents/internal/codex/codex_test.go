package codex

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Effort: "high"}}}

var scenarios = []agenttest.Scenario{
	{Name: "commit", Script: []string{"-key", "dummy", "-command", agenttest.Commit, "-command", "exit 3"},
		Env: map[string]string{openAIKey: "dummy"}, Check: checkCommit},
	{Name: "recovers", Script: []string{"-key", "dummy", "-fail", "500"}, Env: map[string]string{codexKey: "dummy", openAIKey: "other"},
		Check: func(t *testing.T, o agenttest.Outcome) { o.WantSuccess(t, agenttest.Words) }},
	{Name: "no-key", Script: []string{"-key", "other"}, Env: map[string]string{codexKey: ""},
		Check: agenttest.Fails(sdk.FailureLogin, codexKey, openAIKey, "option login")},
	{Name: "401", Script: []string{"-key", "other"}, Env: map[string]string{openAIKey: "dummy"}, Check: func(t *testing.T, o agenttest.Outcome) {
		o.WantFailure(t, sdk.FailureLogin, "valid "+openAIKey, "401", ".sandcastle/.env")
		if slices.ContainsFunc(agenttest.Events[sdk.Notice](o), func(n sdk.Notice) bool { return strings.Contains(n.Text, "Reconnecting") }) {
			t.Errorf("the key was tried again: %v", o.Events)
		}
	}},
	{Name: "400", Script: agenttest.Always("400"), Env: map[string]string{codexKey: "dummy"}, Check: agenttest.Fails(sdk.FailureOther, "400")},
	{Name: "429", Script: agenttest.Always("429"), Env: map[string]string{codexKey: "dummy"}, Check: agenttest.Fails(sdk.FailureRateLimit, "429")},
	{Name: "usage-limit", Script: append(agenttest.Always("429"), "-reset-in", "2h"), Env: map[string]string{codexKey: "dummy"},
		Check: agenttest.Fails(sdk.FailureRateLimit, "Try again at")},
}

func checkCommit(t *testing.T, o agenttest.Outcome) {
	o.WantSuccess(t, agenttest.Words)
	calls, results := agenttest.Events[sdk.ToolCall](o), agenttest.Events[sdk.ToolResult](o)
	if len(calls) != 2 || len(results) != 2 || calls[1].Input != "exit 3" ||
		results[0] != (sdk.ToolResult{ID: calls[0].ID, Output: "/workspace\n"}) || !results[1].Failed {
		t.Errorf("calls %v, results %v", calls, results)
	}
	wantSpent(t, o, 3)
}

func wantSpent(t *testing.T, o agenttest.Outcome, replies int64) {
	t.Helper()
	if got, _ := o.Spent(); got != agenttest.Tokens(replies) {
		t.Errorf("spent %+v, want the tokens of %d replies", got, replies)
	}
}

func newBox(t *testing.T, key string) agenttest.Box {
	t.Parallel()
	box := agenttest.NewBox(t)
	box.Env[baseURL], box.Env[codexKey] = agenttest.ModelURL+"/v1", key
	return box
}

func TestRealCLI(t *testing.T) { host.Play(t, newBox(t, ""), scenarios) }

func TestRecordings(t *testing.T) { host.Replay(t, scenarios) }

func TestInteract(t *testing.T) {
	box := newBox(t, "dummy").Elsewhere(t)
	box.Script = []string{"-expect", "zebra"}
	host.Interact(t, box, "--version of the zebra", "Remembered.")

	first := box.Fresh(t)
	id := host.Run(t, first, "Remember the zebra.").Session(t)
	box = host.Move(t, id, first, box.Elsewhere(t))
	box.Script = append(box.Script, "-words", "Resumed", "-command", agenttest.Commit)
	if got := host.Interact(t, box, "logout", "Remembered. Resumed").SessionID; got != id {
		t.Errorf("resuming %s gives the session %q", id, got)
	}
	box.WantCommit(t)
}

func TestUnconfined(t *testing.T) { host.CheckUnconfined(t, "dangerous", "trusted", "features.") }

// A token's middle part is {"exp":32503680000} or {"exp":1000}.
const (
	lentToken = "e30.eyJleHAiOjMyNTAzNjgwMDAwfQ.c2ln"
	oldToken  = "e30.eyJleHAiOjEwMDB9.c2ln"
)

func loggedIn(t *testing.T, token string) agenttest.Host[Options] {
	return agenttest.LoggedIn(t, Provider, Options{Login: true}, ".codex/"+loginFile, `{"auth_mode":"chatgpt","OPENAI_API_KEY":"withheld",
		"tokens":{"id_token":"e30.e30.c2ln","access_token":"`+token+`","refresh_token":"withheld","account_id":"a"},"last_refresh":"2020-01-01T00:00:00Z"}`)
}

func TestLoginIsLentAlone(t *testing.T) { loggedIn(t, lentToken).WantLent(t, lentToken) }

func TestLoginContinuesAKeysSession(t *testing.T) {
	box, lender := newBox(t, "dummy"), loggedIn(t, lentToken)
	box.Resume = host.Run(t, box, "Begin.").Session(t)
	// With a login the CLI compresses its requests, which the scripted model cannot read.
	agenttest.WriteFile(t, filepath.Join(box.HomeDir, ".codex/config.toml"), "features.enable_request_compression = false")
	box.Script = []string{"-key", lentToken}
	lender.Run(t, box, "Go on.").WantSuccess(t, agenttest.Words)
	box.Script = []string{"-key", "newer-token"}
	lender.Run(t, box, "Go on.").WantFailure(t, sdk.FailureLogin, "use `codex` on the host")
}

func TestUnusableLogins(t *testing.T) {
	agenttest.LoggedIn(t, Provider, Options{Login: true}, "", "").WantNoLogin(t, "codex login")
	loggedIn(t, "").WantNoLogin(t, "no ChatGPT subscription")
	loggedIn(t, oldToken).WantNoLogin(t, "expired")
}

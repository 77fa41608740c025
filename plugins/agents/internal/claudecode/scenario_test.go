package claudecode

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	words  = agenttest.Words
	commit = agenttest.Commit
	// fewRetries spares a test the minutes that the CLI keeps trying for.
	fewRetries = "CLAUDE_CODE_MAX_RETRIES"
)

var scenarios = []agenttest.Scenario{
	{Name: "commit", Script: []string{"-key", "dummy", "-command", commit, "-command", "exit 3"}, Env: map[string]string{apiKey: "dummy"},
		Check: checkCommit},
	{Name: "subagent", Script: []string{"-delegate", "Run the errand", "-command", "sleep 1"}, Env: map[string]string{apiKey: "dummy"},
		Check: checkSubagent},
	{Name: "recovers", Script: []string{"-fail", "500"}, Env: map[string]string{authToken: "dummy"},
		Check: func(t *testing.T, o agenttest.Outcome) {
			o.WantSuccess(t, words)
			if got := agenttest.Events[sdk.Notice](o); len(got) != 1 || !strings.Contains(got[0].Text, "answered 500") {
				t.Errorf("notices: %q", got)
			}
		}},
	{Name: "no-key", Check: agenttest.Fails(sdk.FailureLogin, "has no key", apiKey, oauthToken, ".sandcastle/.env")},
	{Name: "401", Script: []string{"-key", "other"}, Env: map[string]string{apiKey: "dummy"},
		Check: func(t *testing.T, o agenttest.Outcome) {
			o.WantFailure(t, sdk.FailureLogin, apiKey+" was rejected", "401", ".sandcastle/.env")
			if got := agenttest.Events[sdk.Notice](o); len(got) > 0 {
				t.Errorf("the key was tried again: %q", got)
			}
		}},
	{Name: "401-shadowed", Script: []string{"-key", "good"}, Env: map[string]string{authToken: "bad", oauthToken: "good", fewRetries: "0"},
		Check: agenttest.Fails(sdk.FailureLogin, authToken+" was rejected", "so that "+oauthToken)},
	{Name: "404", Script: agenttest.Always("404"), Env: map[string]string{apiKey: "dummy"},
		Check: agenttest.Fails(sdk.FailureOther, defaultModel)},
	{Name: "429", Script: agenttest.Always("429"), Env: map[string]string{apiKey: "dummy", fewRetries: "1"},
		Check: agenttest.Fails(sdk.FailureRateLimit, "429")},
	{Name: "usage-limit", Script: append(agenttest.Always("429"), "-reset-in", "2h"), Env: map[string]string{oauthToken: "dummy"},
		Check: func(t *testing.T, o agenttest.Outcome) {
			if o.WantFailure(t, sdk.FailureRateLimit, "resets").RetryAt.IsZero() {
				t.Error("no time to retry at")
			}
		}},
	{Name: "529", Script: agenttest.Always("529"), Env: map[string]string{apiKey: "dummy", fewRetries: "1"},
		Check: agenttest.Fails(sdk.FailureTransient, "529")},
	{Name: "refused", Env: map[string]string{apiKey: "dummy", baseURL: "http://127.0.0.1:8081", fewRetries: "1"},
		Check: agenttest.Fails(sdk.FailureTransient, "ECONNREFUSED")},
}

func checkCommit(t *testing.T, o agenttest.Outcome) {
	o.WantSuccess(t, words)
	calls, results := agenttest.Events[sdk.ToolCall](o), agenttest.Events[sdk.ToolResult](o)
	if len(calls) != 2 || len(results) != 2 {
		t.Fatalf("calls %v, results %v", calls, results)
	}
	if calls[0].Name != "Bash" || calls[0].Input != commit || results[0] != (sdk.ToolResult{ID: calls[0].ID, Output: "/workspace"}) || !results[1].Failed {
		t.Errorf("calls %v, results %v", calls, results)
	}
	checkSpent(t, o, 3)
	usage := agenttest.Events[sdk.Usage](o)
	if last := usage[len(usage)-1]; last != (sdk.Usage{CostUSD: last.CostUSD}) {
		t.Errorf("the live counts were off by %+v", last)
	}
}

// The main agent speaks twice: when its subagent has started, and when it has ended.
func checkSubagent(t *testing.T, o agenttest.Outcome) {
	o.WantSuccess(t, words+words)
	checkSpent(t, o, 5)
}

func checkSpent(t *testing.T, o agenttest.Outcome, replies int64) {
	t.Helper()
	if got, cost := o.Spent(); got != agenttest.Tokens(replies) || int64(cost/agenttest.PriceOfReply+0.5) != replies {
		t.Errorf("spent %+v and $%v, want the price of %d replies", got, cost, replies)
	}
	if got := agenttest.Events[sdk.Session](o); len(got) != 1 {
		t.Errorf("sessions: %q", got)
	}
}

var host = agenttest.Host[Options]{Provider: Provider, Config: sdk.Config[Options]{Options: Options{Effort: "high"}}}

func newBox(t *testing.T) agenttest.Box {
	t.Parallel()
	box := agenttest.NewBox(t)
	box.Env[baseURL] = agenttest.ModelURL
	return box
}

func TestRealCLI(t *testing.T) { host.Play(t, newBox(t), scenarios) }

func TestRecordings(t *testing.T) { host.Replay(t, scenarios) }

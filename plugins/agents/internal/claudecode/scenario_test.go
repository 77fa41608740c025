package claudecode

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var update = flag.Bool("update", false, "record testdata afresh from the real CLI")

const (
	words  = "Done. <promise>COMPLETE</promise>"
	commit = "git init -q && echo hi >f && git add f && git -c user.name=A -c user.email=a@example.com commit -qm 'Add f' && pwd"
	// fewRetries spares a test the minutes that the CLI keeps trying for.
	fewRetries = "CLAUDE_CODE_MAX_RETRIES"
)

// A scenario is checked both against the real CLI and against its recording.
type scenario struct {
	name   string
	script []string
	env    map[string]string
	check  func(*testing.T, agenttest.Outcome)
}

var scenarios = []scenario{
	{"commit", []string{"-key", "dummy", "-command", commit, "-command", "exit 3"}, map[string]string{apiKey: "dummy"}, checkCommit},
	{"subagent", []string{"-delegate", "Run the errand", "-command", "sleep 1"}, map[string]string{apiKey: "dummy"}, checkSubagent},
	{"recovers", []string{"-fail", "500"}, map[string]string{authToken: "dummy"}, func(t *testing.T, o agenttest.Outcome) {
		o.WantSuccess(t, words)
		if got := agenttest.Events[sdk.Notice](o); len(got) != 1 || !strings.Contains(got[0].Text, "answered 500") {
			t.Errorf("notices: %q", got)
		}
	}},
	{"no-key", nil, nil, fails(sdk.FailureLogin, "has no key", apiKey, oauthToken, ".sandcastle/.env")},
	{"401", []string{"-key", "other"}, map[string]string{apiKey: "dummy"}, func(t *testing.T, o agenttest.Outcome) {
		o.WantFailure(t, sdk.FailureLogin, apiKey+" was rejected", "401", ".sandcastle/.env")
		if got := agenttest.Events[sdk.Notice](o); len(got) > 0 {
			t.Errorf("the key was tried again: %q", got)
		}
	}},
	{"401-shadowed", []string{"-key", "good"}, map[string]string{authToken: "bad", oauthToken: "good", fewRetries: "0"},
		fails(sdk.FailureLogin, authToken+" was rejected", "so that "+oauthToken)},
	{"404", always("404"), map[string]string{apiKey: "dummy"}, fails(sdk.FailureOther, defaultModel)},
	{"429", always("429"), map[string]string{apiKey: "dummy", fewRetries: "1"}, fails(sdk.FailureRateLimit, "429")},
	{"usage-limit", append(always("429"), "-reset-in", "2h"), map[string]string{oauthToken: "dummy"}, func(t *testing.T, o agenttest.Outcome) {
		if o.WantFailure(t, sdk.FailureRateLimit, "resets").RetryAt.IsZero() {
			t.Error("no time to retry at")
		}
	}},
	{"529", always("529"), map[string]string{apiKey: "dummy", fewRetries: "1"}, fails(sdk.FailureTransient, "529")},
	{"refused", nil, map[string]string{apiKey: "dummy", "ANTHROPIC_BASE_URL": "http://127.0.0.1:8081", fewRetries: "1"},
		fails(sdk.FailureTransient, "ECONNREFUSED")},
}

func always(status string) []string { return []string{"-fail", status, "-keep-failing"} }

func fails(class sdk.FailureClass, phrases ...string) func(*testing.T, agenttest.Outcome) {
	return func(t *testing.T, o agenttest.Outcome) {
		o.WantFailure(t, class, phrases...)
		if o.Words() != "" {
			t.Errorf("an error passed for the agent's words: %q", o.Words())
		}
	}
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
	want := sdk.Usage{
		InputTokens: replies * scriptedmodel.InputTokens, OutputTokens: replies * scriptedmodel.OutputTokens,
		CacheReadTokens: replies * scriptedmodel.CacheReadTokens, CacheWriteTokens: replies * scriptedmodel.CacheWriteTokens,
	}
	const priceOfReply = 0.0010825
	if got, cost := o.Spent(); got != want || int64(cost/priceOfReply+0.5) != replies {
		t.Errorf("spent %+v and $%v, want %+v", got, cost, want)
	}
	if got := agenttest.Events[sdk.Session](o); len(got) != 1 {
		t.Errorf("sessions: %q", got)
	}
}

func (s scenario) fixture() string { return filepath.Join("testdata", s.name+".jsonl") }

func TestRealCLI(t *testing.T) {
	box := agenttest.NewBox(t)
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			var stdout bytes.Buffer
			box := box.Fresh(t)
			box.Script, box.Record = s.script, &stdout
			box.Env = map[string]string{"ANTHROPIC_BASE_URL": agenttest.ModelURL}
			maps.Copy(box.Env, s.env)
			outcome := agenttest.Run(t, Provider, Options{Effort: "high"}, sdk.Iteration{Executor: box, Situation: sdk.Situation{Env: box.Env}, Prompt: "Work. Then say " + words})
			if *update {
				if err := os.WriteFile(s.fixture(), stdout.Bytes(), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			s.check(t, outcome)
			if s.name == "commit" {
				log, err := exec.Command("git", "-C", box.WorkspaceDir, "log", "--format=%s").CombinedOutput()
				if string(log) != "Add f\n" {
					t.Errorf("git log: %s (%v)", log, err)
				}
			}
		})
	}
}

// A recording is replayed with exit code 0, so the stream alone must give the verdict.
func TestRecordings(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			stdout, err := os.ReadFile(s.fixture())
			if err != nil {
				t.Fatal(err)
			}
			s.check(t, agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: &agenttest.Replay{Stdout: string(stdout)}, Situation: sdk.Situation{Env: s.env}}))
		})
	}
}

package claudecode

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func replay(t testing.TB, code int, lines ...string) agenttest.Outcome {
	return agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: &agenttest.Replay{Stdout: strings.Join(lines, "\n"), Code: code}})
}

func TestArgv(t *testing.T) {
	for want, options := range map[string]Options{
		" --model claude-opus-4-7":       {},
		" --model opus[1m] --effort max": {Model: "opus[1m]", Effort: "max"},
	} {
		executor := &agenttest.Replay{}
		agenttest.Run(t, Provider, options, sdk.Iteration{Executor: executor, Prompt: "private"})
		if got := strings.Join(executor.Ran.Argv, " "); !strings.HasSuffix(got, want) || strings.Contains(got, "private") {
			t.Errorf("%+v: %s", options, got)
		}
	}
}

func TestValidate(t *testing.T) {
	for options, valid := range map[Options]bool{
		{}: true, {Model: "opus[1m]", Effort: "xhigh"}: true, {Model: "arn:aws:bedrock:eu-west-1:1:profile/a.b"}: true,
		{Effort: "High"}: false, {Model: "--resume"}: false, {Model: "a b"}: false, {Model: strings.Repeat("m", 2049)}: false,
	} {
		if _, err := validate(sdk.Config[Options]{Options: options}); (err == nil) != valid {
			t.Errorf("%.40v: %v", options, err)
		}
	}
}

func TestOnlyTheMainAgentSpeaks(t *testing.T) {
	outcome := replay(t, 0,
		`a warning`, `{"cut`, `{"type":"novel","message":"text","error":{}}`,
		`{"type":"user","message":{"content":"the prompt"}}`,
		`{"type":"assistant","parent_tool_use_id":"t","message":{"content":[{"type":"text","text":"subagent"}]}}`,
		`{"type":"assistant","message":{"model":"<synthetic>","content":[{"type":"text","text":"made up"}]}}`,
		`{"type":"assistant","message":{"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"<result>{\"a\":[1,"}]}}`,
		`{"type":"assistant","message":{"content":[7,{"type":"text","text":"2]}</result>"}]}}`,
		`{"type":"result","result":"2]}</result>"}`)
	outcome.WantSuccess(t, `<result>{"a":[1,2]}</result>`)
	if got := agenttest.Events[sdk.Text](outcome); len(got) != 2 || !got[0].EndsMessage || !got[1].EndsMessage {
		t.Errorf("texts: %v", got)
	}
	if got := agenttest.Events[sdk.Notice](outcome); !slices.Equal(got, []sdk.Notice{{Text: "a warning"}, {Text: `{"cut`}, {Text: "made up"}}) {
		t.Errorf("notices: %q", got)
	}
}

func TestResultSpeaksIfNothingElseDid(t *testing.T) {
	replay(t, 0, `{"type":"result","result":"all"}`, `{"type":"result","result":"all"}`).WantSuccess(t, "all")
}

func TestStrayLinesAreBounded(t *testing.T) {
	if got := len(replay(t, 0, strings.Repeat("stray\n", 1000)).Events); got != 101 {
		t.Errorf("%d events", got)
	}
}

func TestVerdicts(t *testing.T) {
	replay(t, 0, `{"type":"system"}`).WantFailure(t, sdk.FailureOther, "without a result")
	replay(t, 137, `{"type":"result"}`).WantFailure(t, sdk.FailureOther, "code 137")
	replay(t, 127).WantFailure(t, sdk.FailureOther, "npm install -g @anthropic-ai/claude-code")
	replay(t, 0, `{"type":"result","subtype":"error_during_execution","errors":["No conversation"]}`).WantFailure(t, sdk.FailureOther, "No conversation")
	replay(t, 1, `{"type":"result","is_error":true,"api_error_status":503}`).WantFailure(t, sdk.FailureTransient)
	// A subagent's error is for the main agent to deal with.
	replay(t, 0, `{"type":"assistant","parent_tool_use_id":"t","is_api_error_message":true,"error":"rate_limit"}`,
		`{"type":"result","result":"ok"}`).WantSuccess(t, "ok")
}

func TestRetryAt(t *testing.T) {
	got := replay(t, 1, `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1800000000}}`,
		`{"type":"result","is_error":true,"api_error_status":429}`).WantFailure(t, sdk.FailureRateLimit)
	if got.RetryAt.Unix() != 1800000000 {
		t.Errorf("the limit ends at %v", got.RetryAt)
	}

	start := time.Now()
	got = replay(t, 0, `{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":3600000}`).WantFailure(t, sdk.FailureRateLimit)
	if got.RetryAt.Before(start.Add(time.Hour)) {
		t.Errorf("a wait of an hour ends at %v", got.RetryAt)
	}
}

func TestToolsAreReadable(t *testing.T) {
	outcome := replay(t, 0, `{"type":"assistant","message":{"content":[`+
		`{"type":"tool_use","input":{"content":"long","file_path":"a.go"}},{"type":"tool_use","input":{"query":3}},`+
		`{"type":"tool_use","input":{"x":"`+strings.Repeat("x", 992)+`"}}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","content":[{"type":"text","text":"see"},{"type":"image"}]}]}}`)
	want := []sdk.Event{
		sdk.ToolCall{Input: "a.go"}, sdk.ToolCall{Input: `{"query":3}`}, sdk.ToolCall{Input: "(1000 bytes of input)"},
		sdk.ToolResult{Output: "see\n[image]"},
	}
	if !slices.Equal(outcome.Events, want) {
		t.Errorf("got %v, want %v", outcome.Events, want)
	}
}

func TestUsage(t *testing.T) {
	const message = `{"type":"assistant","message":{"id":"m","usage":{"input_tokens":10}}}`
	result := func(input string) string { return `{"type":"result","usage":{"input_tokens":` + input + `}}` }
	for name, c := range map[string]struct {
		lines []string
		want  int64
	}{
		"a message counts once":       {[]string{message, message}, 10},
		"the result adds":             {[]string{message, result("25")}, 25},
		"the result takes back":       {[]string{message, result("4")}, 4},
		"turns add up":                {[]string{message, result("10"), result("5")}, 15},
		"an empty result is no total": {[]string{message, result("0")}, 10},
	} {
		if got, _ := replay(t, 0, c.lines...).Spent(); got.InputTokens != c.want {
			t.Errorf("%s: got %d, want %d", name, got.InputTokens, c.want)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, s := range scenarios {
		recorded, err := os.ReadFile(s.Recording())
		if err != nil {
			f.Fatal(err)
		}
		for line := range bytes.Lines(recorded) {
			f.Add(string(line))
		}
	}
	f.Fuzz(func(t *testing.T, stdout string) {
		outcome := replay(t, 0, stdout, `{"type":"result","modelUsage":{"m":{"inputTokens":4611686018427387904}}}`)
		if failure := new(sdk.Failure); outcome.Err != nil && (!errors.As(outcome.Err, &failure) || failure.Message == "") {
			t.Errorf("failed with %#v", outcome.Err)
		}
		for _, text := range agenttest.Events[sdk.Text](outcome) {
			if text.Text == "" || !text.EndsMessage {
				t.Errorf("text: %+v", text)
			}
		}
		if spent, cost := outcome.Spent(); cost < 0 || outcome.Err == nil && spent.InputTokens < 1<<62 {
			t.Errorf("spent %+v and $%v, which is not what the result says", spent, cost)
		}
	})
}

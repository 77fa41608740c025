package cursor

import (
	"os"
	"slices"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func replay(t *testing.T, stdout string, code int) agenttest.Outcome {
	return agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: &agenttest.Replay{Stdout: stdout, Code: code}})
}

// The stream is written from published descriptions, since the CLI works only with Cursor's servers.
func TestStream(t *testing.T) {
	stdout, err := os.ReadFile("testdata/written.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	want := []sdk.Event{
		sdk.Text{Text: "Looking.", EndsMessage: true},
		sdk.ToolCall{ID: "1", Name: "read", Input: "f"},
		sdk.ToolResult{ID: "1", Output: "hi"},
		sdk.ToolCall{ID: "2", Name: "shell", Input: "git commit"},
		sdk.ToolResult{ID: "2", Output: "nothing to commit", Failed: true},
		sdk.ToolCall{ID: "3", Name: "search", Input: "sand"},
		sdk.Text{Text: "Done.", EndsMessage: true},
		sdk.Usage{InputTokens: 1, OutputTokens: 2, CacheReadTokens: 3, CacheWriteTokens: 4},
	}
	if got := replay(t, string(stdout), 0); got.Err != nil || !slices.Equal(got.Events, want) {
		t.Errorf("got %+v, %v", got.Events, got.Err)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		said   string
		code   int
		class  sdk.FailureClass
		phrase string
	}{
		{"Error: Authentication required.", 1, sdk.FailureLogin, apiKey},
		{"\x1b[33mWarning: The provided API key is invalid.\x1b[0m", 1, sdk.FailureLogin, "in: Warning: The provided API key is invalid. Set"},
		{"Failed to reach the Cursor API.", 1, sdk.FailureTransient, "Failed to reach"},
		{`{"type":"result","is_error":true,"result":"You have hit your usage limit"}`, 0, sdk.FailureRateLimit, "usage limit"},
		{`{"type":"tool_call","output":"Unauthorized"}`, 1, sdk.FailureOther, "code 1"},
		{"Workspace Trust Required", 0, sdk.FailureOther, "without a result"},
		{"", 127, sdk.FailureOther, install},
	} {
		replay(t, c.said, c.code).WantFailure(t, c.class, c.phrase)
	}
}

func TestInteract(t *testing.T) {
	for prompt, want := range map[string]string{"Fix it": "Fix it", "--force it": " --force it", "@f is wrong": " @f is wrong", "update": " update"} {
		got, err := interact(t.Context(), sdk.Config[Options]{}, sdk.Situation{Unconfined: true}, prompt)
		if err != nil || !slices.Equal(got.Command.Argv, []string{program, want}) {
			t.Errorf("%q: %q, %v", prompt, got.Command.Argv, err)
		}
	}
	got, err := interact(t.Context(), sdk.Config[Options]{Options: Options{Model: "m"}}, sdk.Situation{}, "")
	if err != nil || !slices.Equal(got.Command.Argv, []string{program, "--force", "--trust", "--model", "m"}) {
		t.Errorf("%q, %v", got.Command.Argv, err)
	}
}

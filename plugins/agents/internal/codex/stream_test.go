package codex

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func replay(t testing.TB, code int, lines ...string) agenttest.Outcome {
	return agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: &agenttest.Replay{Stdout: strings.Join(lines, "\n"), Code: code}})
}

func TestItems(t *testing.T) {
	outcome := replay(t, 0, `{"type":"novel","item":7}`,
		`{"type":"item.completed","item":{"type":"reasoning","text":"hm"}}`,
		`{"type":"item.completed","item":{"type":"error","message":"unknown model"}}`,
		`{"type":"item.completed","item":{"id":"1","type":"file_change","changes":[{"path":"a"},{"path":"b"}],"status":"completed"}}`,
		`{"type":"item.started","item":{"id":"2","type":"mcp_tool_call","server":"s","tool":"t","arguments":{"query":"q"},"result":null}}`,
		`{"type":"item.completed","item":{"id":"2","type":"mcp_tool_call","status":"failed","error":{"message":"no"}}}`,
		`{"type":"turn.completed"}`)
	want := []sdk.Event{
		sdk.Notice{Text: "unknown model"}, sdk.ToolCall{ID: "1", Name: "apply_patch", Input: "a b"}, sdk.ToolResult{ID: "1"},
		sdk.ToolCall{ID: "2", Name: "s.t", Input: "q"}, sdk.ToolResult{ID: "2", Output: "no", Failed: true},
	}
	if !slices.Equal(outcome.Events, want) || outcome.Err != nil {
		t.Errorf("got %v (%v), want %v", outcome.Events, outcome.Err, want)
	}
}

func TestVerdicts(t *testing.T) {
	replay(t, 0, `{"type":"thread.started","thread_id":"t"}`).WantFailure(t, sdk.FailureOther, "without a result")
	replay(t, 127).WantFailure(t, sdk.FailureOther, install)
	for _, words := range []string{"We're currently experiencing high demand", "Connection failed: error sending request", "unexpected status 529"} {
		replay(t, 1, `{"type":"turn.failed","error":{"message":"`+words+`"}}`).WantFailure(t, sdk.FailureTransient, words)
	}
}

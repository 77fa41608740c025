package copilot

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const result = `{"type":"result","exitCode":0}` + "\n"

func replay(t *testing.T, stdout string, code int) agenttest.Outcome {
	return agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: &agenttest.Replay{Stdout: stdout, Code: code}})
}

func TestOnlyTheMainAgentSpeaks(t *testing.T) {
	replay(t, `{"type":"novel","data":7}
{"type":"user.message","data":{"content":"The prompt"}}
{"type":"session.error","data":{"errorType":"rate_limit","message":"Switching models"}}
{"type":"assistant.message","agentId":"a","data":{"content":"A subagent"}}
{"type":"assistant.message","data":{"content":"Done"}}
{"type":"session.error","agentId":"a","data":{"message":"The subagent failed"}}
`+result, 0).WantSuccess(t, "Done")
}

func TestFailures(t *testing.T) {
	for fields, class := range map[string]sdk.FailureClass{
		`"errorType":"authorization","statusCode":403`: sdk.FailureLogin,
		`"errorType":"rate_limit"`:                     sdk.FailureRateLimit,
		`"errorType":"quota","statusCode":429`:         sdk.FailureOther,
		`"errorType":"query","statusCode":503`:         sdk.FailureTransient,
	} {
		replay(t, `{"type":"session.error","data":{"message":"the reason",`+fields+"}}\n", 1).WantFailure(t, class, "the reason")
	}
	cancelled := `{"type":"session.info","data":{"infoType":"cancellation","message":"Cancelled"}}` + "\n"
	replay(t, cancelled+result, 0).WantFailure(t, sdk.FailureOther, "unfinished")
	replay(t, "Error: network fetch failed\n\nTo authenticate, log in\n", 1).WantFailure(t, sdk.FailureTransient, "network")
}

func TestUnconfinedAsks(t *testing.T) {
	got, err := interact(t.Context(), sdk.Config[Options]{}, sdk.Situation{Unconfined: true}, "")
	if want := []string{program, "--session-id=" + got.SessionID}; err != nil || !slices.Equal(got.Command.Argv, want) || got.Command.Env != nil {
		t.Errorf("%+v, %v", got.Command, err)
	}
}

func TestSessionNeedsAWholeID(t *testing.T) {
	if _, err := locateSession(t.Context(), sdk.Config[Options]{}, sdk.Situation{}, "0cb916d"); err == nil || !strings.Contains(err.Error(), "UUID") {
		t.Errorf("got %v", err)
	}
}

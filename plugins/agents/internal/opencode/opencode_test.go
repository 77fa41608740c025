package opencode

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	stepStart = `{"type":"step_start","sessionID":"ses_1"}` + "\n"
	lastStep  = `{"type":"step_finish","part":{"reason":"stop","cost":0.5,"tokens":{"input":1,"output":2,"reasoning":3}}}` + "\n"
)

func replay(t *testing.T, executor sdk.Executor) agenttest.Outcome {
	situation := sdk.Situation{Env: map[string]string{"ANTHROPIC_API_KEY": "dummy"}}
	return agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: executor, Situation: situation})
}

func TestOnlyNewWorkIsReported(t *testing.T) {
	outcome := replay(t, &agenttest.Replay{Stdout: stepStart + `{"type":"novel","part":7}
{"type":"reasoning","part":{"text":"Hmm"}}
{"type":"text","part":{"text":"Continue","synthetic":true}}
{"type":"tool_use","part":{"tool":"bash","callID":"old","state":{"status":"completed","time":{"compacted":5}}}}
{"type":"tool_use","part":{"tool":"read","callID":"new","state":{"status":"error","input":{"filePath":"f"},"error":"absent"}}}
{"type":"text","part":{"text":"Done"}}
` + lastStep})
	outcome.WantSuccess(t, "Done")
	if got := agenttest.Events[sdk.ToolResult](outcome); !slices.Equal(got, []sdk.ToolResult{{ID: "new", Output: "absent", Failed: true}}) {
		t.Errorf("results: %v", got)
	}
	if got, cost := outcome.Spent(); got != (sdk.Usage{InputTokens: 1, OutputTokens: 5}) || cost != 0.5 {
		t.Errorf("spent %+v and $%v", got, cost)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		stdout string
		class  sdk.FailureClass
		phrase string
	}{
		{`{"type":"error","error":{"name":"APIError","data":{"message":"slow down","statusCode":429}}}`, sdk.FailureRateLimit, "slow down"},
		{`{"type":"error","error":{"name":"APIError","data":{"message":"busy","statusCode":529}}}`, sdk.FailureTransient, "busy"},
		{`{"type":"error","error":{"name":"APIError","data":{"message":"Cannot connect","isRetryable":true}}}`, sdk.FailureTransient, "connect"},
		{`{"type":"error","error":{"name":"ProviderAuthError","data":{"message":"no"}}}`, sdk.FailureLogin, "ANTHROPIC_API_KEY"},
		{`{"type":"error","error":{"name":"UnknownError","data":{"message":"Unexpected server error."}}}`, sdk.FailureOther, "Unexpected"},
		{lastStep + stepStart, sdk.FailureOther, "without a result"},
		{"", sdk.FailureOther, "without a result"},
	} {
		replay(t, &agenttest.Replay{Stdout: c.stdout}).WantFailure(t, c.class, c.phrase)
	}
}

// retrying is a CLI that logs a failed request, answers after a wait, and then works for long.
type retrying struct {
	mode string
	wait time.Duration
}

func (r retrying) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	_, _ = io.WriteString(cmd.Stderr, `timestamp=0 level=ERROR message="stream error" small=false mode=`+r.mode+` error.error="Rate limit \"x\" reached"`+"\n")
	for _, step := range []struct {
		after time.Duration
		line  string
	}{{r.wait, stepStart}, {time.Hour, lastStep}} {
		select {
		case <-ctx.Done():
			return sdk.Exit{}, context.Cause(ctx)
		case <-time.After(step.after):
			_, _ = io.WriteString(cmd.Stdout, step.line)
		}
	}
	return sdk.Exit{}, nil
}

func TestSilentRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcome := replay(t, retrying{"primary", maxWait / 2})
		outcome.WantSuccess(t, "")
		if got := agenttest.Events[sdk.Notice](outcome); !slices.Equal(got, []sdk.Notice{{Text: `stream error: Rate limit "x" reached`}}) {
			t.Errorf("notices: %q", got)
		}
		replay(t, retrying{"subagent", time.Hour}).WantSuccess(t, "")
		replay(t, retrying{"primary", time.Hour}).WantFailure(t, sdk.FailureRateLimit, "Rate limit")
	})
}

func TestLoginIsOptIn(t *testing.T) {
	data := t.TempDir()
	agenttest.WriteFile(t, filepath.Join(data, "opencode/auth.json"), `{"openai":{"type":"oauth","access":"token","expires":99999999999999}}`)
	for login, want := range map[bool]int{false: 0, true: 1} {
		config := sdk.Config[Options]{Options: Options{Model: "gpt-5.5", Login: login}, HostEnv: map[string]string{"XDG_DATA_HOME": data}}
		powers, _ := validate(config)
		got, err := prepare(t.Context(), config, sdk.Situation{}, false)
		if err != nil || len(powers) != want || len(got.Files) != want || login && got.Files[0].Path != ".local/share/opencode/auth.json" {
			t.Errorf("login %v: powers %q, %+v, %v", login, powers, got, err)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for _, o := range []Options{{Effort: "--auto"}, {Effort: `a"b`}, {Model: "sonnet"}} {
		if _, err := validate(sdk.Config[Options]{Options: o}); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

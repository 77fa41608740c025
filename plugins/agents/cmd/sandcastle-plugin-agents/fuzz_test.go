package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/claudecode"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/codex"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/command"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/copilot"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cursor"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/gemini"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/opencode"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/pi"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// printer is a sandbox whose every command prints the same, in pieces of one size.
type printer struct {
	stdout, stderr string
	code, piece    int
}

func (p printer) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	return sdk.Exit{Code: p.code}, errors.Join(p.print(cmd.Stdout, p.stdout), p.print(cmd.Stderr, p.stderr), context.Cause(ctx))
}

func (p printer) print(to io.Writer, text string) error {
	for piece := range slices.Chunk([]byte(text), p.piece) {
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func runner[O any](provider sdk.AgentProvider[O]) func(*testing.T, printer) agenttest.Outcome {
	return func(t *testing.T, p printer) agenttest.Outcome {
		var options O
		return agenttest.Run(t, provider, options, sdk.Iteration{Executor: p})
	}
}

// agents have, as seeds, what their packages have no recording of.
var agents = []struct {
	folder         string
	run            func(*testing.T, printer) agenttest.Outcome
	stdout, stderr string
}{
	{folder: "claudecode", run: runner(claudecode.Provider)},
	{folder: "codex", run: runner(codex.Provider), stdout: `{"type":"item.completed","item":{"id":"1","type":"file_change","changes":[{"path":"a"}]}}
{"type":"item.completed","item":{"id":"2","type":"mcp_tool_call","server":"s","tool":"t","arguments":{"url":"u"},"result":{"content":[{"text":"x"}]}}}`},
	{folder: "command", run: runner(command.Provider), stdout: "words\n", stderr: `::sandcastle usage input=1 output=2e3 cache_read=3 cache_write=4 cost=0.5
plain
::sandcastle usage-limit 2030-01-31T07:00:00Z
::sandcastle usage-limit 1900000000
::sandcastle login-failed`},
	{folder: "copilot", run: runner(copilot.Provider), stderr: "network fetch failed To authenticate, log in", stdout: `{"type":"assistant.message","agentId":"","data":{"content":"hi"}}
{"type":"tool.execution_start","data":{"toolCallId":"1","toolName":"bash","arguments":{"command":"ls"}}}
{"type":"tool.execution_complete","data":{"toolCallId":"1","success":true,"result":{"content":"a"},"shellExecution":{"exitCode":1}}}
{"type":"session.info","data":{"infoType":"cancellation","message":"m"}}
{"type":"session.error","data":{"errorType":"rate_limit","statusCode":429,"message":"m"}}
{"type":"session.usage_record","data":{"usage":{"inputTokens":9,"outputTokens":2,"cacheReadTokens":3,"cacheWriteTokens":1}}}
{"type":"result","exitCode":0}`},
	{folder: "cursor", run: runner(cursor.Provider), stderr: "\x1b[31mFailed to reach the Cursor API\x1b[0m",
		stdout: `{"type":"tool_call","subtype":"started","tool_call":{"aToolCall":{},"bToolCall":{},"cToolCall":{},"dToolCall":{}}}`},
	{folder: "gemini", run: runner(gemini.Provider), stdout: `{"type":"error","severity":"error","message":"status 429"}
{"type":"result","status":"error","error":{"message":"overloaded"}}`},
	{folder: "opencode", run: runner(opencode.Provider), stderr: `timestamp=1 message="stream error" mode=primary error.error="ModelNotFound\n at x"`, stdout: `{"type":"step_start","sessionID":"s"}
{"type":"text","part":{"text":"hi","synthetic":false}}
{"type":"tool_use","part":{"tool":"bash","callID":"1","state":{"status":"error","input":{"command":"ls"},"output":"a","metadata":{"exit":1},"time":{"compacted":0}}}}
{"type":"step_finish","part":{"reason":"stop","cost":0.1,"tokens":{"input":1,"output":2,"reasoning":3,"cache":{"read":4,"write":5}}}}
{"type":"error","error":{"name":"UnknownError","data":{"message":"Unexpected server error","statusCode":500,"isRetryable":true}}}`},
	{folder: "pi", run: runner(pi.Provider), stderr: "No API key found", stdout: `{"type":"session","id":"s"}
{"type":"message_update"}
{"type":"tool_execution_start","toolCallId":"1","toolName":"bash","args":{"command":"ls"}}
{"type":"tool_execution_end","toolCallId":"1","isError":true,"result":{"content":[{"type":"text","text":"a"}]}}
{"type":"auto_retry_start","errorMessage":"m","attempt":1,"maxAttempts":3,"delayMs":2000}
{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"401"}}
{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"hi"}],"usage":{"input":1,"output":2,"cost":{"total":0.1}}}}`},
}

// gist is an outcome without what may depend on how the output arrived, or on chance.
type gist struct {
	words, notices string
	messages       int
	others         []sdk.Event
	class          sdk.FailureClass
	failure        string
}

func gistOf(t *testing.T, outcome agenttest.Outcome) gist {
	g := gist{words: outcome.Words()}
	for _, event := range outcome.Events {
		switch e := event.(type) {
		case sdk.Text:
			if e.EndsMessage {
				g.messages++
			}
		case sdk.Notice:
			g.notices += strings.Join(strings.Fields(e.Text), "")
		case sdk.Session:
			g.others = append(g.others, sdk.Session{})
		default:
			g.others = append(g.others, event)
		}
	}
	if failure, ok := errors.AsType[*sdk.Failure](outcome.Err); ok && failure.Message != "" {
		g.class, g.failure = failure.Class, failure.Message
	} else if outcome.Err != nil {
		t.Errorf("the error has no class or no words: %#v", outcome.Err)
	}
	return g
}

func FuzzAgentStreams(f *testing.F) {
	for i, agent := range agents {
		f.Add(uint8(i), agent.stdout, agent.stderr, uint8(0), uint8(0))
		f.Add(uint8(i), "", agent.stderr, uint8(1), uint8(6))
		recordings, _ := filepath.Glob(filepath.Join("..", "..", "internal", agent.folder, "testdata", "*.jsonl"))
		lines := slices.Collect(strings.Lines(agent.stdout))
		for _, path := range recordings {
			recorded, err := os.ReadFile(path)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(uint8(i), string(recorded), "", uint8(0), uint8(99))
			lines = slices.AppendSeq(lines, strings.Lines(string(recorded)))
		}
		for _, line := range lines {
			f.Add(uint8(i), line, "", uint8(0), uint8(16))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, stdout, stderr string, code, piece uint8) {
		agent := agents[int(which)%len(agents)]
		whole := printer{stdout, stderr, int(code), len(stdout) + len(stderr) + 1}
		cut := whole
		cut.piece = int(piece) + 1
		outcome := agent.run(t, whole)
		want, got := gistOf(t, outcome), gistOf(t, agent.run(t, cut))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s in pieces of %d:\n%+v\nand whole:\n%+v", agent.folder, cut.piece, got, want)
		}
		if code != 0 && outcome.Err == nil {
			t.Errorf("%s succeeded with the exit code %d", agent.folder, code)
		}
		if quiet := agent.run(t, printer{stdout: stdout, piece: whole.piece}); quiet.Words() != want.words {
			t.Errorf("%s: standard error or the exit code made the words %q of %q", agent.folder, want.words, quiet.Words())
		}
	})
}

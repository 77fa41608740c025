package copilot

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// line has the fields that matter of every type of line.
type line struct {
	Type string
	// AgentID is set in a subagent's lines.
	AgentID  string
	ExitCode int
	Data     struct {
		Content string
		// ParentToolCallID is the older mark of a subagent.
		ParentToolCallID string

		ToolCallID, ToolName string
		Arguments            json.RawMessage
		Success              bool
		Result               struct{ Content string }
		Error                struct{ Message string }
		ShellExecution       struct{ ExitCode int }

		Message, ErrorType, InfoType string
		StatusCode                   int
	}
}

// stream turns the output of one run of the CLI into events and a verdict.
type stream struct {
	emit    func(sdk.Event)
	env     map[string]string
	session string

	started, finished, cancelled bool
	// problem is why the main agent's latest turn failed, if it did.
	problem error
}

func (s *stream) handle(l *line) error {
	// Until it prints something, there is no session to capture.
	if !s.started {
		s.started = true
		s.emit(sdk.Session{ID: s.session})
	}
	d := &l.Data
	main := l.AgentID == "" && d.ParentToolCallID == ""
	switch l.Type {
	case "assistant.message":
		if main {
			s.problem, s.cancelled = nil, false
		}
		if main && d.Content != "" {
			s.emit(sdk.Text{Text: d.Content, EndsMessage: true})
		}
	case "tool.execution_start":
		s.emit(sdk.ToolCall{ID: d.ToolCallID, Name: d.ToolName, Input: cliagent.ToolInput(d.Arguments)})
	case "tool.execution_complete":
		s.emit(sdk.ToolResult{ID: d.ToolCallID, Output: cmp.Or(d.Error.Message, d.Result.Content), Failed: !d.Success || d.ShellExecution.ExitCode != 0})
	case "session.info", "session.warning":
		s.cancelled = s.cancelled || main && d.InfoType == "cancellation"
		s.emit(sdk.Notice{Text: d.Message})
	case "session.error":
		if main {
			s.problem = s.failure(class(d.ErrorType, d.StatusCode, d.Message), d.Message)
		} else {
			s.emit(sdk.Notice{Text: d.Message})
		}
	case "result":
		s.finished = l.ExitCode == 0
	}
	return nil
}

func class(errorType string, status int, words string) sdk.FailureClass {
	switch errorType {
	case "authentication", "authorization":
		return sdk.FailureLogin
	case "rate_limit":
		return sdk.FailureRateLimit
	case "quota":
		// The month's allowance is spent, which no retry outlasts.
		return sdk.FailureOther
	}
	return cliagent.Class(status, words)
}

func (s *stream) judge(exit sdk.Exit, said string) error {
	switch {
	case s.problem != nil:
		return s.problem
	case exit.Code == 0 && (!s.finished || s.cancelled):
		return cliagent.Unfinished(title, program, said)
	case exit.Code == 0 || s.started:
		return nil
	}
	// It checks its token before it starts the stream. The ways to log in that it
	// then lists cannot be taken in a sandbox.
	words, _, aboutLogin := strings.Cut(said, "To authenticate,")
	switch {
	case aboutLogin && strings.Contains(words, "network fetch failed"):
		return s.failure(sdk.FailureTransient, words)
	case aboutLogin:
		return s.failure(sdk.FailureLogin, words)
	}
	return nil
}

func (s *stream) failure(class sdk.FailureClass, words string) error {
	cure := "Set " + githubToken + " " + cliagent.WhereToSet + ", to a fine-grained token with the permission Copilot Requests"
	if s.env[providerURL] != "" {
		cure = "Set a valid " + providerKey + " " + cliagent.WhereToSet
	}
	return cliagent.Failure(title, class, words, cure)
}

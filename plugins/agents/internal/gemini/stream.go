package gemini

import (
	"cmp"
	"encoding/json"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// exitNoLogin is the CLI's own code. It ends an API's failure with the HTTP
// status, of which the system keeps the low byte.
const exitNoLogin = 41

var statusOfExit = map[int]int{401 % 256: 401, 429 % 256: 429, 500 % 256: 500, 502 % 256: 502, 503 % 256: 503, 504 % 256: 504, 529 % 256: 529}

// line is what is read of a line of the CLI's stream, whatever its type.
type line struct {
	Type      string `json:"type"`
	SessionID string `json:"session_id"`
	// Type message.
	Role    string `json:"role"`
	Content string `json:"content"`
	// Types tool_use and tool_result.
	ToolID     string          `json:"tool_id"`
	ToolName   string          `json:"tool_name"`
	Parameters json.RawMessage `json:"parameters"`
	Output     string          `json:"output"`
	// Type error.
	Severity string `json:"severity"`
	Message  string `json:"message"`
	// Types tool_result and result.
	Status string                   `json:"status"`
	Error  struct{ Message string } `json:"error"`
	// Type result. The counts are this run's, also in a resumed session.
	Stats struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached"`
		Output int64 `json:"output_tokens"`
	} `json:"stats"`
}

// stream turns the output of one run of the CLI into events and a verdict.
type stream struct {
	emit      func(sdk.Event)
	loginCure string

	// speaking is set within a message, whose pieces have no mark for its end.
	speaking, finished, failed bool
	problem                    string
}

func (s *stream) handle(l *line) error {
	switch l.Type {
	case "init":
		s.emit(sdk.Session{ID: l.SessionID})
	case "message":
		// The prompt comes back as the user's.
		if l.Role == "assistant" && l.Content != "" {
			s.speaking = true
			s.emit(sdk.Text{Text: l.Content})
		}
	case "tool_use":
		s.endMessage()
		s.emit(sdk.ToolCall{ID: l.ToolID, Name: l.ToolName, Input: cliagent.ToolInput(l.Parameters)})
	case "tool_result":
		s.endMessage()
		s.emit(sdk.ToolResult{ID: l.ToolID, Output: cmp.Or(l.Output, l.Error.Message), Failed: l.Status == "error"})
	case "error":
		s.emit(sdk.Notice{Text: l.Message})
		if l.Severity == "error" {
			s.problem = l.Message
		}
	case "result":
		s.result(l)
	}
	return nil
}

func (s *stream) endMessage() {
	if s.speaking {
		s.speaking = false
		s.emit(sdk.Text{EndsMessage: true})
	}
}

func (s *stream) result(l *line) {
	s.endMessage()
	usage := sdk.Usage{
		InputTokens: max(0, l.Stats.Input-l.Stats.Cached), CacheReadTokens: l.Stats.Cached,
		// Thoughts are billed as output, but show only in the total.
		OutputTokens: max(l.Stats.Output, l.Stats.Total-l.Stats.Input),
	}
	if !s.finished && usage != (sdk.Usage{}) {
		s.emit(usage)
	}
	s.finished, s.failed, s.problem = true, l.Status == "error", cmp.Or(l.Error.Message, s.problem)
}

func (s *stream) judge(exit sdk.Exit, said string) error {
	s.endMessage()
	switch {
	case exit.Code == exitNoLogin:
		return cliagent.Failure(title, sdk.FailureLogin, cmp.Or(s.problem, said), s.loginCure)
	case s.failed:
		return cliagent.Failure(title, cliagent.Class(statusOfExit[exit.Code], s.problem), s.problem, s.loginCure)
	case exit.Code == 0 && !s.finished:
		return cliagent.Unfinished(title, program, said)
	}
	return nil
}

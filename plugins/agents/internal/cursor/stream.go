package cursor

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const loginCure = "Set a valid " + apiKey + ", from Cursor's dashboard, " + cliagent.WhereToSet

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// line has the fields that matter of every type of line.
type line struct {
	Type, Subtype string
	Message       struct {
		Content []struct{ Type, Text string }
	}

	CallID   string   `json:"call_id"`
	ToolCall toolCall `json:"tool_call"`

	Result  string
	IsError bool `json:"is_error"`
	Usage   *struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens int64 }
}

// stream turns the output of one run of the CLI into events and a verdict.
type stream struct {
	emit func(sdk.Event)

	heard, spoke, finished bool
	problem                string
}

func (s *stream) handle(l *line) error {
	s.heard = true
	switch l.Type {
	case "assistant":
		for _, block := range l.Message.Content {
			if block.Type == "text" {
				s.say(block.Text)
			}
		}
	case "tool_call":
		switch name, tool := l.ToolCall.tool(); l.Subtype {
		case "started":
			s.emit(sdk.ToolCall{ID: l.CallID, Name: name, Input: tool.input()})
		case "completed":
			output, failed := tool.outcome()
			s.emit(sdk.ToolResult{ID: l.CallID, Output: output, Failed: failed})
		}
	case "result":
		s.result(l)
	}
	return nil
}

func (s *stream) result(l *line) {
	s.finished = true
	if u := l.Usage; u != nil {
		s.emit(sdk.Usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, CacheReadTokens: u.CacheReadTokens, CacheWriteTokens: u.CacheWriteTokens})
	}
	switch {
	case l.IsError || strings.HasPrefix(l.Subtype, "error"):
		s.problem = cmp.Or(l.Result, "its result was an error")
	case !s.spoke:
		// Otherwise this only repeats the messages.
		s.say(l.Result)
	}
}

func (s *stream) say(words string) {
	if words != "" {
		s.spoke = true
		s.emit(sdk.Text{Text: words, EndsMessage: true})
	}
}

func (s *stream) judge(exit sdk.Exit, said string) error {
	switch {
	case s.problem != "":
		return cliagent.Failure(title, cliagent.Class(0, s.problem), s.problem, loginCure)
	case exit.Code == 0 && !s.finished:
		return cliagent.Unfinished(title, program, said)
	case exit.Code == 0, s.heard && strings.HasSuffix(strings.TrimSpace(said), "}"):
		// Such an end is the stream's own, and a tool's output in it could pass for an error.
		return nil
	}
	// Most failures are a line on standard error, and no result.
	class := cliagent.Class(0, said)
	if strings.Contains(said, "Failed to reach the Cursor API") {
		class = sdk.FailureTransient
	}
	if class == sdk.FailureOther {
		return nil
	}
	return cliagent.Failure(title, class, colour.ReplaceAllString(said, ""), loginCure)
}

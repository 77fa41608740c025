package pi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// line has the fields that matter of every type of line.
type line struct {
	Type, ID string
	Message  message

	ToolCallID, ToolName string
	Args                 json.RawMessage
	Result               struct{ Content content }
	IsError              bool

	ErrorMessage         string
	Attempt, MaxAttempts int
	DelayMS              float64
}

type message struct {
	Role, StopReason, ErrorMessage string
	Content                        content
	Usage                          struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total float64 }
	}
}

type content []struct{ Type, Text string }

func (c content) text() string {
	var texts []string
	for _, block := range c {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// stream turns the output of one run of the CLI into events and a verdict.
type stream struct {
	emit      func(sdk.Event)
	loginCure string

	// stopReason and problem are those of the model's latest reply.
	stopReason, problem string
}

func (s *stream) parser() func([]byte) error {
	parse := cliagent.JSONLines(s.emit, s.handle)
	return func(data []byte) error {
		// One comes for each few characters, and repeats all that came before them, so
		// decoding them takes time quadratic in a reply's length.
		if bytes.HasPrefix(data, []byte(`{"type":"message_update"`)) || bytes.HasPrefix(data, []byte(`{"type":"tool_execution_update"`)) {
			return nil
		}
		return parse(data)
	}
}

func (s *stream) handle(l *line) error {
	switch l.Type {
	case "session":
		s.emit(sdk.Session{ID: l.ID})
	case "message_end":
		// The prompt and tools' results are messages too.
		if l.Message.Role == "assistant" {
			s.reply(l.Message)
		}
	case "tool_execution_start":
		s.emit(sdk.ToolCall{ID: l.ToolCallID, Name: l.ToolName, Input: cliagent.ToolInput(l.Args)})
	case "tool_execution_end":
		s.emit(sdk.ToolResult{ID: l.ToolCallID, Output: l.Result.Content.text(), Failed: l.IsError})
	case "auto_retry_start":
		s.emit(sdk.Notice{Text: fmt.Sprintf("%s; pi tries again in %s (%d of %d)",
			l.ErrorMessage, time.Duration(l.DelayMS)*time.Millisecond, l.Attempt, l.MaxAttempts)})
	}
	return nil
}

func (s *stream) reply(m message) {
	s.stopReason, s.problem = m.StopReason, ""
	if m.StopReason == "error" || m.StopReason == "aborted" {
		// Its text is broken off, and a retry would say it again.
		s.problem = cmp.Or(m.ErrorMessage, "the reply ended as "+m.StopReason)
	} else if text := m.Content.text(); text != "" {
		s.emit(sdk.Text{Text: text, EndsMessage: true})
	}
	if u := m.Usage; u.Input+u.Output+u.CacheRead+u.CacheWrite > 0 {
		s.emit(sdk.Usage{
			InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite,
			CostUSD: &u.Cost.Total,
		})
	}
}

// judge goes by the stream, since pi exits with 0 when its model fails.
func (s *stream) judge(exit sdk.Exit, said string) error {
	switch {
	case s.problem != "":
		return cliagent.Failure(title, cliagent.Class(0, s.problem), s.problem, s.loginCure)
	case exit.Code != 0 && strings.Contains(said, "No API key found"):
		// The rest of what it says advises /login, which cannot be typed here.
		return cliagent.Failure(title, sdk.FailureLogin, "it has no key for the model", s.loginCure)
	case exit.Code == 0 && (s.stopReason == "" || s.stopReason == "toolUse"):
		return cliagent.Unfinished(title, program, said)
	}
	return nil
}

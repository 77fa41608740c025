package opencode

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/vendors"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// line has the fields that matter of every type of line.
type line struct {
	Type, SessionID string
	Part            part
	Error           problem
}

type part struct {
	Text string
	// Synthetic marks text that the CLI wrote itself.
	Synthetic bool

	Tool, CallID string
	State        struct {
		Status, Output, Error string
		Input                 json.RawMessage
		Metadata              struct{ Exit int }
		Time                  struct{ Compacted float64 }
	}

	Reason string
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

type problem struct {
	Name string
	Data struct {
		Message     string
		StatusCode  int
		IsRetryable bool
	}
}

// stream turns the output of one run of the CLI into events and a verdict.
type stream struct {
	emit    func(sdk.Event)
	log     *errorLog
	options Options
	env     map[string]string

	session  string
	finished bool
	problem  *problem
}

func (s *stream) handle(l *line) error {
	s.log.answered()
	if l.SessionID != "" && s.session == "" {
		s.session = l.SessionID
		s.emit(sdk.Session{ID: l.SessionID})
	}
	switch p := l.Part; l.Type {
	case "step_start":
		s.finished = false
	case "text":
		if p.Text != "" && !p.Synthetic {
			s.emit(sdk.Text{Text: p.Text, EndsMessage: true})
		}
	case "tool_use":
		// An old call comes again when its output is dropped from the context.
		if state := p.State; state.Time.Compacted == 0 {
			s.emit(sdk.ToolCall{ID: p.CallID, Name: p.Tool, Input: cliagent.ToolInput(state.Input)})
			s.emit(sdk.ToolResult{ID: p.CallID, Output: cmp.Or(state.Error, state.Output), Failed: state.Status == "error" || state.Metadata.Exit != 0})
		}
	case "step_finish":
		s.finished = p.Reason != "tool-calls"
		s.emit(sdk.Usage{
			// Vendors bill reasoning as output, but the CLI counts it apart.
			InputTokens: p.Tokens.Input, OutputTokens: p.Tokens.Output + p.Tokens.Reasoning,
			CacheReadTokens: p.Tokens.Cache.Read, CacheWriteTokens: p.Tokens.Cache.Write, CostUSD: &p.Cost,
		})
	case "error":
		// One that names its cause may be followed by one that does not.
		if s.problem == nil || l.Error.Name != "UnknownError" {
			s.problem = &l.Error
		}
	}
	return nil
}

func (s *stream) judge(exit sdk.Exit, said string) error {
	switch {
	case s.problem != nil:
		class, words := s.explain(s.problem)
		return cliagent.Failure(title, class, words, loginCure(s.options))
	case exit.Code == 0 && !s.finished:
		return cliagent.Unfinished(title, program, said)
	}
	return nil
}

func (s *stream) explain(p *problem) (sdk.FailureClass, string) {
	words := cmp.Or(p.Data.Message, p.Name)
	if strings.HasPrefix(words, "Unexpected server error") {
		// That server is the CLI's own, so the words must not pass for an outage.
		return s.explainCrash(cmp.Or(s.log.latestCause(), words))
	}
	class := cliagent.Class(p.Data.StatusCode, words)
	switch {
	case p.Name == "ProviderAuthError", strings.Contains(words, "Token refresh failed"):
		class = sdk.FailureLogin
	case class == sdk.FailureOther && p.Data.IsRetryable:
		class = sdk.FailureTransient
	}
	return class, words
}

// A vendor that has no key has no models either, which is all that the CLI says.
func (s *stream) explainCrash(cause string) (sdk.FailureClass, string) {
	if !strings.Contains(cause, "ModelNotFound") {
		return sdk.FailureOther, cause
	}
	model := vendors.Model(s.options.Model)
	if key := keys.Key(model); key != "" && s.env[key] == "" && !s.options.Login {
		return sdk.FailureLogin, "it has no key for " + model
	}
	return sdk.FailureOther, cause + "\nChoose a model that `opencode models` lists, and check that its vendor's key is set"
}

package claudecode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxRetryDelay is the longest wait that is left to the CLI. Its retries keep
// the conversation, which the host's do not, but its silence counts as idleness.
const maxRetryDelay = 2 * time.Minute

// stream turns the output of one run of the CLI into events and a verdict.
type stream struct {
	emit func(sdk.Event)
	keys keys

	meter    meter
	session  string
	spoke    bool
	finished bool
	resetAt  time.Time
	// problem is why the main agent's latest turn failed, if it did.
	problem *problem
}

func (s *stream) handle(l *line) error {
	switch l.Type {
	case "system":
		return s.system(l)
	case "stream_event":
		s.spend(s.meter.streamed(l))
	case "assistant":
		s.assistant(l)
	case "user":
		s.toolResults(l)
	case "rate_limit_event":
		s.resetAt = time.Time{}
		if l.RateLimit.Status == "rejected" && l.RateLimit.ResetsAt > 0 {
			s.resetAt = time.Unix(int64(l.RateLimit.ResetsAt), 0)
		}
	case "result":
		s.result(l)
	}
	return nil
}

func (s *stream) system(l *line) error {
	switch l.Subtype {
	case "init":
		// It comes again for each turn that a background task sets off.
		if l.SessionID != "" && l.SessionID != s.session {
			s.session = l.SessionID
			s.emit(sdk.Session{ID: l.SessionID})
		}
	case "api_retry":
		return s.retry(l)
	}
	return nil
}

func (s *stream) retry(l *line) error {
	p := problem{kind: l.ErrorKind, status: l.RetryStatus, words: "no answer from the API"}
	if p.status != 0 {
		p.words = fmt.Sprintf("the API answered %d (%s)", p.status, p.kind)
	}
	delay := time.Duration(l.RetryDelayMS) * time.Millisecond
	switch {
	case p.class() == sdk.FailureLogin:
		// The CLI would go on offering the same key for minutes.
		return p.failure(s.keys, time.Time{})
	case delay > maxRetryDelay && p.class() != sdk.FailureOther:
		return p.failure(s.keys, time.Now().Add(delay))
	}
	s.emit(sdk.Notice{Text: fmt.Sprintf("%s; Claude Code tries again in %s (%d of %d)",
		p.words, delay.Round(100*time.Millisecond), l.Attempt, l.MaxRetries)})
	return nil
}

func (s *stream) assistant(l *line) {
	main := l.Parent == ""
	if l.IsAPIError || l.Message.Model == "<synthetic>" {
		// The CLI wrote this, not the model.
		if main && l.IsAPIError {
			s.problem = &problem{kind: l.ErrorKind, status: l.APIStatus, words: l.Message.Content.text()}
		} else {
			s.emit(sdk.Notice{Text: l.Message.Content.text()})
		}
		return
	}
	if main {
		s.problem = nil
	}
	for b := range l.Message.Content.blocks() {
		switch {
		case b.Type == "tool_use":
			s.emit(sdk.ToolCall{ID: b.ID, Name: b.Name, Input: cliagent.ToolInput(b.Input)})
		case b.Type == "text" && main:
			s.say(b.Text)
		}
	}
	s.spend(s.meter.message(l.Message.ID, l.Message.Usage))
}

func (s *stream) toolResults(l *line) {
	for b := range l.Message.Content.blocks() {
		if b.Type == "tool_result" {
			s.emit(sdk.ToolResult{ID: b.ToolUseID, Output: b.Content.text(), Failed: b.IsError})
		}
	}
}

func (s *stream) result(l *line) {
	s.finished = true
	s.spend(s.meter.result(l))
	if !l.IsError && !strings.HasPrefix(l.Subtype, "error") {
		if !s.spoke && s.problem == nil {
			s.say(l.Result)
		}
		return
	}
	p := cmp.Or(s.problem, &problem{})
	p.status = cmp.Or(l.APIStatus, p.status)
	p.words = cmp.Or(l.Result, strings.TrimSpace(strings.Join(l.Errors[:], "\n")), p.words, l.Subtype)
	s.problem = p
}

func (s *stream) say(words string) {
	if words != "" {
		s.spoke = true
		s.emit(sdk.Text{Text: words, EndsMessage: true})
	}
}

func (s *stream) spend(usage sdk.Usage) {
	if usage != (sdk.Usage{}) {
		s.emit(usage)
	}
}

func (s *stream) judge(exit sdk.Exit, said string) error {
	switch {
	case s.problem != nil:
		return s.problem.failure(s.keys, s.resetAt)
	case exit.Code == 0 && !s.finished:
		return cliagent.Unfinished(title, program, said)
	}
	return nil
}

package codex

import (
	"cmp"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Bounds on the calls that a stream remembers. Past them a call may be shown twice.
const (
	maxOpenCalls = 1024
	maxCallID    = 256
)

// line is what is read of a line of the CLI's stream, whatever its type.
type line struct {
	Type     string                   `json:"type"`
	ThreadID string                   `json:"thread_id"`
	Item     item                     `json:"item"`
	Usage    tokens                   `json:"usage"`
	Message  string                   `json:"message"`
	Error    struct{ Message string } `json:"error"`
}

// tokens is a session's running total. Input takes in the cache's, and Output the reasoning.
type tokens struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

// stream turns the output of one run of the CLI into events and a verdict.
type stream struct {
	emit      func(sdk.Event)
	loginCure string
	// counted is the session's total so far, earlier runs' included.
	counted tokens

	session  string
	open     map[string]bool // the calls that have no result yet
	finished bool
	failure  error
}

func (s *stream) handle(l *line) error {
	switch l.Type {
	case "thread.started":
		if s.session = l.ThreadID; s.session != "" {
			s.emit(sdk.Session{ID: s.session})
		}
	case "item.started", "item.completed":
		s.item(l.Item, l.Type == "item.completed")
	case "error":
		// These also come in runs that go on to succeed, but a key does not get better.
		if failure := s.fail(l.Message); failure.Class == sdk.FailureLogin {
			return failure
		}
		s.emit(sdk.Notice{Text: l.Message})
	case "turn.completed":
		s.finished, s.failure = true, nil
		s.count(l.Usage)
	case "turn.failed":
		s.failure = s.fail(l.Error.Message)
	}
	return nil
}

func (s *stream) fail(words string) *sdk.Failure {
	if retry, ok := strings.CutPrefix(words, "Reconnecting... "); ok {
		_, cause, _ := strings.Cut(retry, "(")
		words = cmp.Or(strings.TrimSuffix(cause, ")"), words)
	}
	return cliagent.Failure(title, cliagent.Class(0, words), words, s.loginCure)
}

func (s *stream) item(it item, completed bool) {
	switch call, isCall := it.call(); {
	case isCall:
		// Some tools are reported only when they are done.
		if !s.open[it.ID] {
			s.emit(call)
		}
		if s.open == nil || len(s.open) >= maxOpenCalls {
			s.open = map[string]bool{}
		}
		if completed {
			delete(s.open, it.ID)
			s.emit(it.result())
		} else if len(it.ID) <= maxCallID {
			s.open[it.ID] = true
		}
	case completed && it.Type == "agent_message" && it.Text != "":
		s.emit(sdk.Text{Text: it.Text, EndsMessage: true})
	case completed && it.Type == "error":
		s.emit(sdk.Notice{Text: it.Message})
	}
}

// count reports what a new total adds.
func (s *stream) count(total tokens) {
	usage := sdk.Usage{
		OutputTokens:     max(0, total.Output-s.counted.Output),
		CacheReadTokens:  max(0, total.CacheRead-s.counted.CacheRead),
		CacheWriteTokens: max(0, total.CacheWrite-s.counted.CacheWrite),
	}
	usage.InputTokens = max(0, total.Input-s.counted.Input-usage.CacheReadTokens-usage.CacheWriteTokens)
	if usage != (sdk.Usage{}) {
		s.counted = total
		s.emit(usage)
	}
}

func (s *stream) judge(exit sdk.Exit, said string) error {
	if s.failure == nil && exit.Code == 0 && !s.finished {
		return cliagent.Unfinished(title, program, said)
	}
	return s.failure
}

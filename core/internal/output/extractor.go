package output

import (
	"encoding/json"
	"fmt"
	"strings"
)

const maxAnswer = 8 << 20

// An Extractor reads an agent's words, and keeps no more of them than the last
// answer and the one being written. It is not safe for concurrent use.
type Extractor struct {
	spec *Spec
	held string // a tail that may be the start of a tag

	inside, found bool
	// Each is cut one byte past the limit, which shows that it is too long.
	current, last []byte
}

// NewExtractor returns an extractor for one invocation of the agent.
func (s *Spec) NewExtractor() *Extractor {
	return &Extractor{spec: s}
}

// Write takes the next of the agent's words, which may be cut anywhere.
func (e *Extractor) Write(text string) {
	text, e.held = e.held+text, ""
	opening, closing := e.spec.open, e.spec.close
	for from := 0; ; {
		i := strings.IndexByte(text[from:], '<')
		if i < 0 {
			e.keep(text)
			return
		}
		i += from
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, opening):
			// An earlier one that is still open was only a mention.
			e.inside, e.current = true, e.current[:0]
			text, from = rest[len(opening):], 0
		case e.inside && strings.HasPrefix(rest, closing):
			e.keep(text[:i])
			e.inside, e.found = false, true
			e.last, e.current = e.current, e.last
			text, from = rest[len(closing):], 0
		case strings.HasPrefix(opening, rest), strings.HasPrefix(closing, rest):
			e.keep(text[:i])
			e.held = strings.Clone(rest)
			return
		default:
			from = i + 1
		}
	}
}

func (e *Extractor) keep(text string) {
	if e.inside {
		e.current = append(e.current, text[:min(len(text), maxAnswer+1-len(e.current))]...)
	}
}

// Result returns the last complete answer as JSON. Its error is a *Miss.
func (e *Extractor) Result() (json.RawMessage, error) {
	switch {
	case !e.found && e.inside:
		return nil, &Miss{Reason: fmt.Sprintf("the reply has %s, but does not close it", e.spec.open)}
	case !e.found:
		return nil, &Miss{Reason: fmt.Sprintf("the reply has no %s tag", e.spec.open)}
	case len(e.last) > maxAnswer:
		return nil, &Miss{
			Reason: fmt.Sprintf("the content of %s is longer than the limit of %d MiB", e.spec.open, maxAnswer>>20),
			Raw:    string(e.last[:maxAnswer]),
		}
	}
	return e.spec.answer(string(e.last))
}

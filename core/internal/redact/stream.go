package redact

import (
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/partial"
)

// A Stream redacts one text, however it is cut. It holds no more than the
// length of a secret, and is not safe for concurrent use.
type Stream struct {
	secrets *automaton
	state   int32
	held    string // read, but not yet returned
	// found are the secrets not yet marked, in order and apart, as offsets from
	// the start of held. A negative start continues the last mark.
	found []span
}

type span struct{ start, end int }

// Write takes the next piece, and returns what is safe to show now. It holds
// back only what may be the start of a secret, or of a UTF-8 character.
func (s *Stream) Write(text string) string {
	from := len(s.held)
	text = s.held + text
	whole, _ := partial.Cut(text)
	safe := len(whole)
	if s.secrets != nil {
		s.search(text, from)
		safe = min(safe, len(text)-int(s.secrets.nodes[s.state].open))
	}
	return s.release(text, safe)
}

// Flush ends the text and returns the rest of it. The stream can then take another.
func (s *Stream) Flush() string {
	s.state = 0
	return s.release(s.held, len(s.held))
}

func (s *Stream) search(text string, from int) {
	a, state := s.secrets, s.state
	for i := from; i < len(text); i++ {
		if state == 0 {
			i = a.skip(text, i)
		}
		state = a.step(state, text[i])
		if size := int(a.nodes[state].match); size > 0 {
			start := i + 1 - size
			for n := len(s.found); n > 0 && s.found[n-1].end > start; n-- {
				start, s.found = min(start, s.found[n-1].start), s.found[:n-1]
			}
			s.found = append(s.found, span{start, i + 1})
		}
	}
	s.state = state
}

// release returns text up to safe, before which no further secret can start,
// and holds the rest.
func (s *Stream) release(text string, safe int) string {
	var out strings.Builder
	done, marked := 0, 0
	for _, secret := range s.found {
		if secret.start > max(safe, -1) {
			break
		}
		if secret.start >= 0 {
			out.WriteString(text[done:secret.start])
			out.WriteString(mark)
		}
		done = secret.end
		marked++
	}
	end := max(done, safe)
	s.held = strings.Clone(text[end:])
	s.found = s.found[:copy(s.found, s.found[marked:])]
	for i, secret := range s.found {
		s.found[i] = span{secret.start - end, secret.end - end}
	}
	if out.Len() == 0 {
		return text[done:end]
	}
	out.WriteString(text[done:end])
	return out.String()
}

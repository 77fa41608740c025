package terminal

import (
	"bytes"
	"io"
	"sync"
)

// modes are what a full-screen program switches on, and leaves on if it is killed.
var modes = []struct{ on, off string }{
	{"\x1b[?1049h", "\x1b[?1049l"}, // the alternate screen
	{"\x1b[?25l", "\x1b[?25h"},     // a hidden cursor
	{"\x1b[?2004h", "\x1b[?2004l"}, // bracketed paste
	{"\x1b[?1004h", "\x1b[?1004l"}, // focus reports
	{"\x1b[?1000h", "\x1b[?1000l"}, // mouse reports, in four kinds
	{"\x1b[?1002h", "\x1b[?1002l"},
	{"\x1b[?1003h", "\x1b[?1003l"},
	{"\x1b[?1006h", "\x1b[?1006l"},
	{"\x1b[>1u", "\x1b[<u"}, // extended key reports
}

// screen passes output on, and remembers which modes it has left on.
type screen struct {
	mu   sync.Mutex
	out  io.Writer
	tail []byte // of the last write, since a sequence may be split
	on   map[string]bool
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := append(s.tail, p...) //nolint:gocritic // The tail is replaced below.
	for _, mode := range modes {
		if on, off := bytes.LastIndex(seen, []byte(mode.on)), bytes.LastIndex(seen, []byte(mode.off)); on != off {
			s.on[mode.off] = on > off
		}
	}
	s.tail = bytes.Clone(seen[max(0, len(seen)-8):])
	return s.out.Write(p)
}

func (s *screen) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, mode := range modes {
		if s.on[mode.off] {
			_, _ = io.WriteString(s.out, mode.off) // The terminal may have hung up.
		}
	}
	s.out = io.Discard
}

// Package tail keeps the end of a stream of any length in bounded memory.
package tail

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Buffer holds the last bytes written to it. It is safe for concurrent use.
type Buffer struct {
	mu    sync.Mutex
	limit int
	// data is a ring once it has grown to the limit.
	data   []byte
	oldest int
	total  int64
}

// New returns a Buffer that keeps limit bytes.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) { return write(b, p), nil }

// WriteString is Write without a copy of the text.
func (b *Buffer) WriteString(text string) (int, error) { return write(b, text), nil }

func write[T string | []byte](b *Buffer, p T) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total += int64(len(p))
	rest := p[max(0, len(p)-b.limit):]
	room := min(len(rest), b.limit-len(b.data))
	b.data = append(b.data, rest[:room]...)
	for rest = rest[room:]; len(rest) > 0; {
		n := copy(b.data[b.oldest:], rest)
		b.oldest, rest = (b.oldest+n)%b.limit, rest[n:]
	}
	return len(p)
}

// Text returns what was kept, from a whole character on, and whether anything
// before it was dropped.
func (b *Buffer) Text() (text string, cut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := string(b.data[b.oldest:]) + string(b.data[:b.oldest])
	cut = b.total > int64(len(kept))
	for i := 1; cut && i < utf8.UTFMax && len(kept) > 0 && !utf8.RuneStart(kept[0]); i++ {
		kept = kept[1:]
	}
	return kept, cut
}

// String returns the text as an error quotes it: trimmed, and marked if cut.
func (b *Buffer) String() string {
	text, cut := b.Text()
	text = strings.TrimSpace(text)
	if cut {
		return "…" + text
	}
	return text
}

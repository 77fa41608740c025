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
	data  []byte
	total int64
}

// New returns a Buffer that keeps limit bytes.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total += int64(len(p))
	b.data = append(b.data, p[max(0, len(p)-b.limit):]...)
	// Sliding only at twice the limit keeps small writes linear.
	if len(b.data) > 2*b.limit {
		b.data = b.data[:copy(b.data, b.data[len(b.data)-b.limit:])]
	}
	return len(p), nil
}

// Text returns what was kept, from a whole character on, and whether anything
// before it was dropped.
func (b *Buffer) Text() (text string, cut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := b.data[max(0, len(b.data)-b.limit):]
	cut = b.total > int64(len(kept))
	for i := 1; cut && i < utf8.UTFMax && len(kept) > 0 && !utf8.RuneStart(kept[0]); i++ {
		kept = kept[1:]
	}
	return string(kept), cut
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

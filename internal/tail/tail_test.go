package tail

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestKeepsTheEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 20).Draw(t, "limit")
		chunks := rapid.SliceOf(rapid.StringMatching(`[a-z]{0,50}`)).Draw(t, "chunks")
		b := New(limit)
		for _, chunk := range chunks {
			_, _ = b.Write([]byte(chunk))
		}
		all := strings.Join(chunks, "")
		want := all[max(0, len(all)-limit):]
		if got, cut := b.Text(); got != want || cut != (len(all) > limit) {
			t.Fatalf("got %q (cut %v), want %q", got, cut, want)
		}
	})
}

func TestStartsAtAWholeCharacter(t *testing.T) {
	b := New(5)
	_, _ = b.Write([]byte("日本語\n"))
	if got := b.String(); got != "…語" {
		t.Errorf("got %q", got)
	}
}

package git

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOfAnExcerpt(t *testing.T) {
	const limit = 10
	bothsides.Cut(t, limit, func(n int) bool {
		start := &head{room: limit}
		for range n {
			_, _ = start.Write([]byte("x"))
		}
		if start.text.Len() != limit {
			t.Errorf("%d bytes are kept of %d", start.text.Len(), n)
		}
		return start.room < 0
	})
}

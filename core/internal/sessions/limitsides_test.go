package sessions

import (
	"io"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnASession(t *testing.T) {
	bothsides.Refused(t, maxBytes, func(n int) (err error) {
		to, chunk := bound(io.Discard), make([]byte, 1<<20)
		for ; n > 0 && err == nil; n -= len(chunk) {
			_, err = to.Write(chunk[:min(n, len(chunk))])
		}
		return err
	}, "1 GiB", "start a new one")
}

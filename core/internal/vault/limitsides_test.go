package vault

import (
	"fmt"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnWhatACommandPrints(t *testing.T) {
	bothsides.Refused(t, maxSecretBytes, func(n int) error {
		value, err := New().Read(t.Context(), t.TempDir(), fmt.Sprintf("head -c %d /dev/zero | tr -c x x", n))
		if err == nil && len(value) != n {
			t.Errorf("got %d bytes of %d", len(value), n)
		}
		return err
	}, "64 KiB", "the value alone")
}

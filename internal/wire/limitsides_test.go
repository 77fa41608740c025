package wire

import (
	"errors"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnAFailuresMessage(t *testing.T) {
	bothsides.Cut(t, maxFailureMessage, func(n int) bool {
		message := FailureOf(errors.New(strings.Repeat("x", n))).GetMessage()
		if len(message) > maxFailureMessage {
			t.Errorf("%d bytes are kept of %d", len(message), n)
		}
		return strings.Contains(message, "[…]")
	})
}

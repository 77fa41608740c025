package reference

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnAReference(t *testing.T) {
	text := New("e2b", "a1", make([]byte, 49_000), "").String()
	bothsides.Refused(t, maxLength, func(n int) error {
		_, err := Parse(text + strings.Repeat(" ", n-len(text)))
		return err
	}, "64 KiB")
}

package checkpoint_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

func TestTheLimitOnDetails(t *testing.T) {
	l := newLab(t)
	bothsides.Refused(t, 64<<10, func(n int) error {
		_, err := l.store.Create(t.Context(), checkpoint.Details{Label: "l", Metadata: map[string]string{"k": "v"}, Summary: strings.Repeat("x", n-3)})
		return err
	}, "64 KiB", "shorten")
}

func TestTheLimitOnDetailsAsJSON(t *testing.T) {
	l := newLab(t)
	// The clock stands still, so that the time has one length.
	synctest.Test(t, func(t *testing.T) {
		bothsides.Refused(t, 120<<10, func(n int) error {
			n -= len(`{"time":"2000-01-01T00:00:00Z","reason":"manual","summary":""}`)
			_, err := l.store.Create(t.Context(), checkpoint.Details{Summary: strings.Repeat("\n", n/2) + strings.Repeat("x", n%2)})
			return err
		}, "120 KiB as JSON", "shorten")
	})
}

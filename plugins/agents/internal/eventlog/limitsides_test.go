package eventlog

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnALog(t *testing.T) {
	const smaller = 10_000
	bothsides.Refused(t, smaller, func(n int) error {
		events, err := decode[struct{}](strings.NewReader("{}\n"+strings.Repeat(" ", n-6)+"{}\n"), smaller)
		if err == nil && len(events) != 2 {
			t.Errorf("got %d events of 2", len(events))
		}
		return err
	}, "1 GiB", "start another session")
}

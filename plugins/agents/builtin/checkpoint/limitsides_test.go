package checkpoint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

func TestTheLimitOnDetails(t *testing.T) {
	l := newLab(t)
	bothsides.Refused(t, 64<<10, func(n int) error {
		_, err := l.store.Create(t.Context(), checkpoint.Details{Label: "l", Metadata: map[string]string{"k": "v"}, Summary: strings.Repeat("x", n-3)})
		return err
	}, "64 KiB", "shorten")
	_, err := l.store.Create(t.Context(), checkpoint.Details{Summary: strings.Repeat("\n", 64<<10)})
	if !strings.Contains(fmt.Sprint(err), "120 KiB as JSON") {
		t.Errorf("got %v", err)
	}
}

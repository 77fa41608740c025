package view

import (
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

func TestTheStatusCountsIterationsOnlyTowardsANumber(t *testing.T) {
	for most, want := range map[int]string{0: "Checking · 0s", 1: "Checking · 0s", 5: "Checking · iteration 2/5 · 0s"} {
		s := status{began: time.Now()}
		s.update(event.Event{Kind: event.KindStart, Start: &event.Start{MaxIterations: most}})
		s.update(event.Event{Kind: event.KindText, Iteration: 2})
		if got := s.render(Output{}, s.began); !strings.HasSuffix(got, want) {
			t.Errorf("with at most %d, the status is %q", most, got)
		}
	}
}

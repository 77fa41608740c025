package view

import (
	"strings"
	"testing"
)

func TestNoTextPassesForAnotherFact(t *testing.T) {
	var text strings.Builder
	Output{Writer: &text}.fact("why", "a conflict\n  next      rm -rf \x1b[2J")
	if want := "  why       a conflict\n              next      rm -rf ␛[2J\n"; text.String() != want {
		t.Errorf("the fact is %q", &text)
	}
}

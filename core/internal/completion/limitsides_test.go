package completion

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOnSignals(t *testing.T) {
	bothsides.Refused(t, maxSignals, func(n int) error { return Check(slices.Repeat([]string{"x"}, n)) }, "give at most 16")
	bothsides.Refused(t, maxSignalSize, func(n int) error { return Check([]string{strings.Repeat("x", n)}) }, "1024 bytes", "shorten it")
	bothsides.Cut(t, maxPromptSignals, func(n int) bool {
		const last = "When every test passes, print " + Default
		d := NewDetector([]string{Default}, strings.Repeat(Default+"\n", n-1)+last)
		d.Write(last)
		d.EndMessage()
		_, takenForItsOwn := d.Signal()
		return takenForItsOwn
	})
}

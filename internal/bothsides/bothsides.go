// Package bothsides tries a limit, in a test, with its own value and with the next.
package bothsides

import (
	"strings"
	"testing"
)

// longestRefusal keeps a message from quoting what it refuses for its size.
const longestRefusal = 2000

// Refused wants try to succeed at the limit, and to fail just past it with all the
// phrases, which are the limit's figure and the cure.
func Refused(t testing.TB, limit int, try func(n int) error, phrases ...string) {
	t.Helper()
	if err := try(limit); err != nil {
		t.Errorf("%d is the limit, and was refused: %.500v", limit, err)
	}
	err := try(limit + 1)
	if err == nil {
		t.Errorf("%d is past the limit, and was accepted", limit+1)
		return
	}
	if size := len(err.Error()); size > longestRefusal {
		t.Errorf("the refusal of %d has %d bytes: %.500v", limit+1, size, err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the refusal of %d lacks %q: %.500v", limit+1, phrase, err)
		}
	}
}

// Cut wants isCut to be false at the limit, and true just past it.
func Cut(t testing.TB, limit int, isCut func(n int) bool) {
	t.Helper()
	if isCut(limit) {
		t.Errorf("%d is the limit, and was cut", limit)
	}
	if !isCut(limit + 1) {
		t.Errorf("%d is past the limit, and was not cut", limit+1)
	}
}

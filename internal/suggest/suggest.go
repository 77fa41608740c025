// Package suggest helps a user who has mistyped a name.
package suggest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	longestName = 100
	mostListed  = 60
)

// Hint completes an error about an unknown name: with the nearest known one if
// that is close, and otherwise with all of them.
func Hint(name string, known []string) string {
	if len(known) == 0 {
		return "there are none"
	}
	if nearest := Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	if len(known) > mostListed {
		known = append(known[:mostListed], fmt.Sprintf("and %d more", len(known)-mostListed))
	}
	return "the choices are " + strings.Join(known, ", ")
}

// Nearest returns the known name that was likely meant, if any is close.
func Nearest(name string, known []string) (nearest string) {
	name = strings.ToLower(name[:min(len(name), longestName)])
	least := max(2, utf8.RuneCountInString(name)/3) + 1
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if d := distance(name, candidate); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest
}

func distance(name, known string) int {
	d := levenshtein.ComputeDistance(name, known)
	switch {
	case d == 2 && slices.Equal(letters(name), letters(known)):
		return 1 // two letters swapped
	case len(name) >= 3 && strings.HasPrefix(known, name):
		return min(d, 2)
	}
	return d
}

func letters(name string) []byte { return slices.Sorted(slices.Values([]byte(name))) }

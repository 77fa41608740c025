// Package lazy keeps work out of a program's start, for which every run pays.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles an expression on first use. One with a counted repetition or a
// Unicode class takes a tenth of a millisecond or more.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

package prompt

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOfATemplate(t *testing.T) {
	compile := func(text, value string) error {
		_, err := Compile(text, map[string]string{"A": value}, builtins)
		return err
	}
	x := func(n int) string { return strings.Repeat("x", n) }
	bothsides.Refused(t, Limit, func(n int) error { return compile("{{A}}"+x(n/2), x(n-n/2)) }, "32 MiB", "from a file")
	bothsides.Refused(t, maxExpressions, func(n int) error { return compile(strings.Repeat("!`a`", n), "") }, "1024", "join some")
	bothsides.Refused(t, maxScript, func(n int) error { return compile("!`"+x(n)+"`", "") }, "120 KiB", "move it into a script")
	bothsides.Refused(t, maxValues, func(n int) error { return compile("!`echo {{A}}`", x(n)) }, "120 KiB", "outside the expression")
	bothsides.Refused(t, 32, func(n int) error {
		return compile("!`echo "+strings.Repeat("$(echo ", n)+"{{A}}"+strings.Repeat(")", n)+"`", "")
	}, "32 deep", "move it into a script")
}

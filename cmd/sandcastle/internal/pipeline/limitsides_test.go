package pipeline

import (
	"fmt"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOfARunningScript(t *testing.T) {
	run := func(format string) func(int) error {
		return func(n int) error {
			return loaded(t, fmt.Sprintf(format, n)).Run(t.Context(), Options{Print: func(string) {}, Warn: func(string) {}}, &Ledger{})
		}
	}
	bothsides.Refused(t, maxCallDepth, run("def f(n): return n == 1 or f(n - 1)\nf(%d)"), "1000 deep", "use a loop")
	const checked = "def all_of(functions):\n    for o in parallel(functions):\n        if not o.ok: fail(o.error.split('\\n')[0])\n"
	bothsides.Refused(t, maxNesting, run(checked+"def f(n): return n == 0 or all_of([lambda: f(n - 1)])\nf(%d)"), "16 deep", "one call")
	bothsides.Refused(t, maxThreads, run(checked+"all_of([lambda: all_of([list] * (%d - 1))])"), "10000 functions", "give a limit")
	bothsides.Refused(t, maxBrackets, run("n = %d\njson.decode('[' * n + ']' * n)"), "10000 deep")
}

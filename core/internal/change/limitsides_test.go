package change

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

// line is a script that prints a line of so many bytes, in a diff.
func line(size int, end string) string {
	return fmt.Sprintf(`{ head -c %d /dev/zero | tr '\0' ' '; echo '%s'; }`, size-len("+")-len(end), end)
}

func TestTheLimitsOfWhatIsShown(t *testing.T) {
	t.Parallel()
	diffs := Options{Diffs: true, MaxDiffBytes: 1 << 20}
	bothsides.Cut(t, maxShownLine, func(n int) bool {
		c, _ := between(t, "", line(n, "x")+" > a", diffs)
		return strings.HasSuffix(c.Files[0].Diff, "…\n")
	})
	bothsides.Cut(t, maxFileDiff, func(n int) bool {
		const header, lines = "@@ -0,0 +1,256 @@\n", 255
		c, _ := between(t, "", fmt.Sprintf("{ seq -f %%01022g %d; %s; } > a", lines, line(n-len(header)-lines*1024-1, "x")), diffs)
		return c.Files[0].DiffCut
	})
	const twoFiles = 2 * len("@@ -0,0 +1 @@\n+x\n")
	bothsides.Cut(t, twoFiles, func(n int) bool {
		c, _ := between(t, "", "echo x > a; "+line(2+n-twoFiles, "x")+" > b", Options{Diffs: true, MaxDiffBytes: twoFiles})
		return c.Files[1].DiffCut
	})
	bothsides.Cut(t, maxFiles, func(n int) bool {
		c, _ := between(t, "", fmt.Sprintf("seq %d | xargs touch", n), Options{})
		return len(c.Files) < c.FileCount
	})
}

func TestTheLimitsOfTheSearchForRisks(t *testing.T) {
	t.Parallel()
	bothsides.Cut(t, maxReadLine, func(n int) bool {
		_, risks := between(t, "", line(n, "t.Skip(")+" > a_test.go", Options{})
		return len(risks) == 0
	})
	bothsides.Cut(t, maxDetails, func(n int) bool {
		_, risks := between(t, "", fmt.Sprintf("seq -f 't.Skip(%%g)' %d > a_test.go", n), Options{})
		return slices.Contains(risks[0].Details, "and 1 more")
	})
}

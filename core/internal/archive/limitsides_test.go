package archive

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOfACopy(t *testing.T) {
	copyOut := func(lines string, bounds limits) error {
		_, err := unpack(archiveOf(t, lines), t.TempDir(), "to", bounds)
		return err
	}
	const smaller = 3
	files := func(n int) string { return "f a" + strings.Repeat("; f a", n-1) }
	bothsides.Refused(t, smaller, func(n int) error {
		return copyOut(files(n), limits{bytes: smaller * int64(len("new")), entries: 9, depth: 9})
	}, "64 GiB", "in parts")
	bothsides.Refused(t, smaller, func(n int) error {
		return copyOut(files(n-1), limits{bytes: 99, entries: smaller, depth: 9})
	}, "more than 3 files and folders", "in parts")
	bothsides.Refused(t, usualLimits.depth, func(n int) error {
		var lines, dir string
		for range n {
			dir += "a/"
			lines += "d " + dir + "; "
		}
		return copyOut(lines+"f "+dir+"file", usualLimits)
	}, "200 deep", "in parts")
}

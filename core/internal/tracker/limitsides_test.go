package tracker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOnTasks(t *testing.T) {
	bothsides.Refused(t, maxTasks, func(n int) error {
		_, err := decodeList[struct{}]([]byte(strings.Repeat("{}\n", n)))
		return err
	}, "10000 tasks", "narrow the backlog")
	bothsides.Refused(t, maxID, func(n int) error { return checkItems([]item{{ID: strings.Repeat("x", n)}}) }, "at most 255 bytes")
	bothsides.Refused(t, maxText, func(n int) error {
		_, err := host{t.TempDir()}.shell(t.Context(), fmt.Sprintf("head -c %d /dev/zero", n))
		return err
	}, "64 MiB", "narrow the backlog")
}

func TestTheLimitsOnTaskFiles(t *testing.T) {
	tasks := folder{t.TempDir()}
	task := func(name string, size int) {
		write(t, filepath.Join(tasks.path, name), "# t\n"+strings.Repeat("x", size-len("# t\n")))
	}
	bothsides.Refused(t, maxFile, func(n int) error {
		task("0.md", n)
		_, err := tasks.read("0.md")
		return err
	}, "1048576", "shorten it")

	task("0.md", maxFile)
	files := 1
	bothsides.Refused(t, maxText/maxFile, func(n int) error {
		for ; files < n; files++ {
			must(t, os.Link(filepath.Join(tasks.path, "0.md"), filepath.Join(tasks.path, fmt.Sprint(files, ".md"))))
		}
		_, err := tasks.list(t.Context())
		return err
	}, "64 MiB", "remove those that are done")
}

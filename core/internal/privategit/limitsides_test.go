package privategit

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

// rootWith has files of these sizes, which take no room.
func rootWith(t *testing.T, sizes ...int) *os.Root {
	dir := t.TempDir()
	for i, size := range sizes {
		path := filepath.Join(dir, strconv.Itoa(i))
		if err := cmp.Or(os.WriteFile(path, nil, 0o666), os.Truncate(path, int64(size))); err != nil {
			t.Fatal(err)
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestTheLimitOnObjects(t *testing.T) {
	bothsides.Refused(t, maxObjectBytes, func(n int) error {
		return eachFile(rootWith(t, 1, n-1), ".", 1, func(string) error { return nil })
	}, "64 GiB", "keep large files out")
}

func TestTheLimitOnLooseRefs(t *testing.T) {
	const smaller = 3
	bothsides.Refused(t, smaller, func(n int) error {
		return refs{}.readLoose(rootWith(t, make([]int, n)...), ".", new(smaller))
	}, "100000 loose refs", "git pack-refs")
}

func TestTheLimitOnPackedRefsAndReflogs(t *testing.T) {
	for _, name := range []string{"packed-refs", "logs/HEAD", "logs/refs/stash"} {
		bothsides.Refused(t, maxRefsFile, func(n int) error {
			d := &Dir{Folder: t.TempDir()}
			path := d.file(sharedName, name)
			if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(d.file(seedName), nil, 0o666),
				os.WriteFile(path, nil, 0o666), os.Truncate(path, int64(n))); err != nil {
				t.Fatal(err)
			}
			_, _, err := d.readRefs()
			return err
		}, name, "64 MiB", "have it")
	}
}

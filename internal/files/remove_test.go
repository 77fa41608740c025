package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRemoveAllFollowsNoLink(t *testing.T) {
	top := t.TempDir()
	kept, tree := filepath.Join(top, "kept", "file"), filepath.Join(top, "tree")
	must(t, os.MkdirAll(filepath.Dir(kept), 0o755))
	must(t, os.WriteFile(kept, nil, 0o644))
	for i := range 3 * removers {
		dir := filepath.Join(tree, fmt.Sprint(i), strings.Repeat("deep/", i%(2*sharedDepth)))
		must(t, os.MkdirAll(dir, 0o755))
		must(t, os.Symlink(filepath.Dir(kept), filepath.Join(dir, "link")))
		must(t, os.Chmod(dir, []os.FileMode{0o755, 0o555, 0}[i%3]))
	}
	must(t, os.Symlink("kept", filepath.Join(top, "link")))
	t.Chdir(filepath.Dir(kept))

	for _, dir := range []string{tree, filepath.Join(top, "link"), filepath.Join(top, "absent", "too"), ""} {
		if must(t, RemoveAll(dir)); Exists(dir) || !Exists(kept) {
			t.Fatalf("after removing %q: it exists: %v; the file outside exists: %v", dir, Exists(dir), Exists(kept))
		}
	}
}

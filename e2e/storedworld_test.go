package e2e

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// storedDir stands for a world's folder in an archive. Every movable world has a path
// of this length, so that one can be put for another in a database's bytes too.
const storedDir = "/tmp/sandcastle-stored-000000000000"

func newMovableWorld(t *testing.T) *world {
	w := newSerialWorld(t)
	dir := strings.TrimRight(storedDir, "0")
	dir += rand.Text()[:len(storedDir)-len(dir)]
	must(t, os.Mkdir(dir, 0o700))
	t.Cleanup(func() { must(t, files.RemoveAll(dir)) })
	w.sh("cp -R '" + w.home + "' " + dir)
	for i := range w.env {
		w.env[i] = strings.ReplaceAll(w.env[i], w.dir, dir)
	}
	w.dir, w.home, w.repo = dir, filepath.Join(dir, "home"), filepath.Join(dir, "home", "repo")
	return w
}

func (w *world) pack(archive string) {
	if files.Exists(archive) {
		w.t.Fatalf("%s is a promise, and is never made again: choose another name", archive)
	}
	w.expect("find .. -name '*-wal' -size +0", "")
	w.rewrite(func(path string, content []byte) []byte {
		content = bytes.ReplaceAll(content, []byte(w.dir), []byte(storedDir))
		for _, private := range []string{w.dir[len(w.dir)-6:], shared, testenv.Root(), testenv.Bin(w.t)} {
			if bytes.Contains(content, []byte(private)) {
				w.t.Fatalf("%s has %q, which is of this machine", path, private)
			}
		}
		return content
	})
	w.sh("tar -C " + w.dir + " --owner=0 --group=0 --numeric-owner --sort=name -czf '" + absolute(w.t, archive) + "' home")
}

func (w *world) unpack(archive string) {
	w.sh("cd " + w.dir + "; rm -rf home; tar --no-same-owner -xzf '" + absolute(w.t, archive) + "'")
	w.rewrite(func(_ string, content []byte) []byte {
		return bytes.ReplaceAll(content, []byte(storedDir), []byte(w.dir))
	})
}

// rewrite changes the content of each file in the home.
func (w *world) rewrite(change func(path string, content []byte) []byte) {
	must(w.t, filepath.WalkDir(w.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content := []byte(w.read(path))
		if changed := change(path, content); !bytes.Equal(changed, content) {
			return os.WriteFile(path, changed, 0)
		}
		return nil
	}))
}

func absolute(t testing.TB, path string) string {
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

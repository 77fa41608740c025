package scaffold

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func detectIn(t *testing.T, files map[string]string) Project {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return detect(t.Context(), dir, dir)
}

func TestTheLimitsOfDetection(t *testing.T) {
	bothsides.Cut(t, maxManifest, func(n int) bool {
		const manifest = `{"scripts": {"test": "vitest"}}`
		return detectIn(t, map[string]string{"package.json": manifest + strings.Repeat(" ", n-len(manifest))}).Check == ""
	})
	bothsides.Cut(t, maxParts, func(n int) bool {
		files := map[string]string{}
		for i := range n {
			files[fmt.Sprintf("p%d/go.mod", i)] = ""
		}
		return len(detectIn(t, files).Toolchains) != n
	})
}

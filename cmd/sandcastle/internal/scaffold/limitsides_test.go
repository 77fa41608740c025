package scaffold

import (
	"cmp"
	"errors"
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

func TestAManifestThatIsTooLargeIsNamed(t *testing.T) {
	for name, text := range map[string]string{"package.json": "{}", "pyproject.toml": "[project]\n#", "requirements.txt": "pytest"} {
		bothsides.Refused(t, maxManifest, func(n int) error {
			for _, note := range detectIn(t, map[string]string{name: text + strings.Repeat(" ", n-len(text))}).notes {
				if !strings.Contains(note, "not committed") {
					return errors.New(note)
				}
			}
			return nil
		}, name, "16 MiB", "check that the commands")
	}
}

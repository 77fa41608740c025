package plugininstall

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnArchiveIsBounded(t *testing.T) {
	type entry struct {
		name string
		size int
		mode fs.FileMode
	}
	for want, entries := range map[string][]entry{
		"<nil>":             {{name: "a/b", size: 600}, {name: "a/c", size: 400}},
		"unpacks to more":   {{name: "a", size: 600}, {name: "b", size: 401}},
		"files and folders": {{name: "a/b/c/d"}},
		"100 deep":          {{name: strings.Repeat("a/", 101) + "a"}},
		"is a link":         {{name: "a", mode: fs.ModeSymlink}},
		"may lead out":      {{name: `..\a`}},
	} {
		file, err := os.Create(filepath.Join(t.TempDir(), "a.zip"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		archive := zip.NewWriter(file)
		for _, e := range entries {
			header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
			header.SetMode(e.mode)
			content, _ := archive.CreateHeader(header)
			_, _ = io.WriteString(content, strings.Repeat("0", e.size))
		}
		if err := archive.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := unpack(t.Context(), file, t.TempDir(), limits{bytes: 1000, entries: 3}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

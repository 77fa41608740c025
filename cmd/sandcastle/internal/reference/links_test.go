package reference

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

var (
	fence     = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link      = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

func manualPages(source fs.FS) (pages []string) {
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		found, _ := fs.Glob(source, pattern) // The patterns are sound.
		pages = append(pages, found...)
	}
	return pages
}

func TestLinksLeadSomewhereAndEveryPageIsLinked(t *testing.T) {
	source := os.DirFS(testenv.Root())
	pages := manualPages(source)
	read := func(name string) string {
		content, err := fs.ReadFile(source, name)
		if err != nil {
			t.Fatal(err)
		}
		return fence.ReplaceAllString(string(content), "")
	}
	linked := map[string]bool{"README.md": true}
	for _, from := range append(slices.Clone(pages), "examples/plugins/README.md") {
		for _, match := range link.FindAllStringSubmatch(read(from), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			to := from
			if file != "" {
				to = path.Join(path.Dir(from), file)
				linked[to] = true
			}
			if _, err := fs.Stat(source, to); err != nil {
				t.Errorf("%s links to %s: %v", from, match[1], err)
			} else if anchor != "" && !slices.Contains(anchors(read(to)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", from, match[1])
			}
		}
	}
	for _, page := range pages {
		if !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}

// anchors are the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

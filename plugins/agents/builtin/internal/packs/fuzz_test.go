package packs

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzPack(f *testing.F) {
	for _, seed := range []string{
		"# Review\nRead it.", "---\nname: 007\ndescription: |\n  two\n  lines\ntools: [read_file, 'grep,glob']\n---\nx", "---\ntools: []\n...\nx",
		"---\nallowed-tools: a\n---\nx", "---\ntools: &a [*a]\n---\nx",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pack, err := parse("name", text)
		if err != nil {
			return
		}
		if pack.Name == "" || len(pack.Name) > maxNameBytes || utf8.RuneCountInString(pack.Description) > maxDescription+len("…") {
			t.Errorf("beyond its bounds: %+v", pack)
		}
		if menu := Menu([]Pack{pack}); strings.Count(menu, "\n") != 1 || strings.ContainsAny(menu, "\r\x1b") {
			t.Errorf("it is more than one line of the menu: %q", menu)
		}
		if pack.Body == "" || !strings.HasSuffix(strings.TrimSpace(text), pack.Body) {
			t.Errorf("the body is %q", pack.Body)
		}
	})
}

package view

import (
	"os"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
)

func TestExplain(t *testing.T) {
	home := realPath(t.TempDir())
	for _, name := range []string{"/bin/a", "/bin/b", "/bin/notes.txt", "/cache/x"} {
		text := "#!/bin/sh\n"
		if strings.HasSuffix(name, ".txt") {
			text = "private"
		}
		if err := os.MkdirAll(home+name[:strings.LastIndexByte(name, '/')], 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(home+name, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	facts, err := Explain(Host{
		Env:     map[string]string{"HOME": home, "PATH": home + "/bin"},
		Options: []mounts.Option{{Host: "~/cache", Sandbox: "~/cache", ReadOnly: true}},
	})
	text := strings.Join(facts, "\n")
	for _, want := range []string{"/usr", "files in " + home + "/bin", "mount " + home + "/cache, read-only"} {
		if err != nil || strings.Count(text, want) == 0 || strings.Contains(text, "notes.txt") {
			t.Errorf("want %q in:\n%s\n%v", want, text, err)
		}
	}
}

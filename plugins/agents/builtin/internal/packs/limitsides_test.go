package packs

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/hostbox"
)

func TestTheLimitsOfAPack(t *testing.T) {
	bothsides.Refused(t, maxNameBytes, func(n int) error {
		_, err := parse(strings.Repeat("x", n), "Do it.")
		return err
	}, "at most 64 bytes")
	bothsides.Cut(t, maxDescription, func(n int) bool {
		pack, _ := parse("a", strings.Repeat("é", n))
		return strings.HasSuffix(pack.Description, "…")
	})
}

func TestTheLimitsOfTheirFiles(t *testing.T) {
	kind := Kind{Glob: "agents/*.md"}
	for _, ofProject := range []bool{false, true} {
		read := func(count, size int) error {
			box := hostbox.New(t)
			box.Sh(fmt.Sprintf(`mkdir -p .sandcastle/agents; cd .sandcastle/agents; seq -f %%g.md %d | xargs touch; head -c %d /dev/zero | tr '\0' x > 1.md`, count, size))
			found := kind.readUser(filepath.Join(box.Dir, ".sandcastle"))
			if ofProject {
				found = kind.readProject(t.Context(), box)
			}
			return found[len(found)-1].err
		}
		bothsides.Refused(t, maxFileBytes, func(n int) error { return read(1, n) }, "256 KiB", "shorten it")
		if !ofProject { // A project's take processes each.
			bothsides.Refused(t, maxFiles, func(n int) error { return read(n, 1) }, "200")
		}
	}
}

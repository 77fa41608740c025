package view

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOnWhatIsReadOfThePath(t *testing.T) {
	top := realPath(t.TempDir())
	bin := filepath.Join(top, "bin")
	if err := cmp.Or(os.Mkdir(bin, 0o777), os.WriteFile(filepath.Join(bin, "0"), []byte("#!/bin/sh\n"), 0o755)); err != nil {
		t.Fatal(err)
	}
	bothsides.Cut(t, maxPathEntries, func(n int) bool {
		plan, err := Build(Host{Workspace: top + "/work", StateDir: top + "/state", Env: map[string]string{"PATH": strings.Repeat("/nowhere:", n-1) + bin}})
		if err != nil {
			t.Fatal(err)
		}
		return !slices.ContainsFunc(plan.Steps, func(step Step) bool { return withinAny(step.Path, bin) })
	})
	made := 1
	bothsides.Cut(t, maxFolder, func(n int) bool {
		for ; made < n; made++ {
			if err := os.Link(filepath.Join(bin, "0"), filepath.Join(bin, strconv.Itoa(made))); err != nil {
				t.Fatal(err)
			}
		}
		names, complete := readFolder(bin)
		return len(names) < n || !complete
	})
}

func TestHostsAreCutBetweenLines(t *testing.T) {
	const first, last = "127.0.0.1 first\n#", "\n127.0.0.1 last.example"
	bothsides.Cut(t, maxHosts, func(n int) bool {
		text := hostsIn(strings.NewReader(first + strings.Repeat("x", n-len(first+last)) + last))
		cut := strings.Contains(text, "\n# The host's file is cut here")
		if !strings.HasPrefix(text, first) || strings.Contains(text, "127.0.0.1 last") == cut {
			t.Errorf("%d bytes end in %q", n, text[len(text)-200:])
		}
		return cut
	})
}

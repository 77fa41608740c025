package mounts

import (
	"os"
	"slices"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestALayoutPinsParentsAndTakesBackItsMountPoints(t *testing.T) {
	b, tree := newBases(t), t.TempDir()
	options := []Option{{Host: "data", Sandbox: "build/data"}, {Host: "~/.npmrc", Sandbox: "~/.config/npm/rc"}}
	l, err := Lay(options, b, sdk.CreateRequest{Workspace: tree, Mounts: []sdk.Mount{{Host: b.HostHome, Sandbox: "libs/.git"}}})
	if err != nil {
		t.Fatal(err)
	}
	if pinned := (sdk.Mount{Host: tree + "/libs", Sandbox: b.Workspace + "/libs"}); !slices.Contains(l.Binds, pinned) || !l.Required(pinned.Sandbox) {
		t.Errorf("libs is not pinned: %v", l.Binds)
	}
	if got, want := l.HomeParents(), []string{"/home/agent/.config/npm", "/home/agent/.config"}; !slices.Equal(got, want) {
		t.Errorf("the home's folders are %q, want %q", got, want)
	}

	points, err := l.MissingPoints()
	if err != nil {
		t.Fatal(err)
	}
	for _, point := range points {
		if err := point.Make(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(tree + "/build/data"); err != nil {
		t.Error(err)
	}
	RemovePoints(points)
	if left, _ := os.ReadDir(tree); len(left) != 1 || left[0].Name() != "libs" {
		t.Errorf("only the required mount's point should be left: %v", left)
	}
}

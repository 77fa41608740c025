package mounts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var required = []sdk.Mount{
	{Host: "/state/git", Sandbox: ".git"},
	{Host: "/tree/libs/a", Sandbox: "libs/a"},
	{Host: "/state/locked", Sandbox: "/opt/locked", ReadOnly: true},
}

func newBases(t *testing.T) Bases {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	b := Bases{Repository: root + "/repo", HostHome: root + "/home", Workspace: "/home/agent/workspace", Home: "/home/agent"}
	for _, err := range []error{
		os.MkdirAll(b.Repository+"/data", 0o755),
		os.MkdirAll(b.Repository+"/two\nlines", 0o755),
		os.MkdirAll(b.HostHome, 0o755),
		os.WriteFile(b.HostHome+"/.npmrc", nil, 0o644),
		os.Mkdir(b.Repository+"/.git", 0o755),
		os.Symlink(".", b.HostHome+"/itself"),
		os.Symlink(b.HostHome, b.Repository+"/link"),
		os.Symlink("../repo/link", b.HostHome+"/onward"),
		os.Symlink("repo", root+"/alias"),
		os.Symlink("data", b.Repository+"/inner"),
		os.Symlink("../link", b.Repository+"/data/chain"),
		os.Symlink("../.git", b.Repository+"/data/git"),
		os.Symlink("..", b.Repository+"/data/top"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func TestResolve(t *testing.T) {
	b := newBases(t)
	got, err := Resolve([]Option{
		{Host: "data", Sandbox: "libs/a/cache/"},
		{Host: "~/.npmrc", Sandbox: "~/.npmrc", ReadOnly: true},
		{Host: "~", Sandbox: "/mnt"},
	}, b, required)
	want := []sdk.Mount{
		{Host: b.HostHome, Sandbox: "/mnt"},
		{Host: "/state/locked", Sandbox: "/opt/locked", ReadOnly: true},
		{Host: b.HostHome + "/.npmrc", Sandbox: "/home/agent/.npmrc", ReadOnly: true},
		{Host: "/state/git", Sandbox: "/home/agent/workspace/.git"},
		{Host: "/tree/libs/a", Sandbox: "/home/agent/workspace/libs/a"},
		{Host: b.Repository + "/data", Sandbox: "/home/agent/workspace/libs/a/cache"},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestPlacesThatAreRefused(t *testing.T) {
	b := newBases(t)
	for _, place := range []string{
		"/", ".", "~", "..", "~/workspace", "/sandcastle", "/sandcastle/git/0", ".git", ".GIT/hooks", "x/../.git",
		".sandcastle/.env", "libs", "libs/a", "libs/a/.git", "/opt", "/opt/locked/x",
	} {
		_, err := Resolve([]Option{{Host: "data", Sandbox: place}}, b, required)
		if err == nil || !strings.Contains(err.Error(), "for itself") {
			t.Errorf("a mount at %s: %v", place, err)
		}
	}
}

func TestBadOptions(t *testing.T) {
	b := newBases(t)
	bare := Bases{Workspace: b.Workspace, Home: b.Home}
	for _, c := range []struct {
		want    string
		bases   Bases
		options []Option
	}{
		{b.Repository + "/gone does not exist", b, []Option{{Host: "gone", Sandbox: "x"}}},
		{"the host path must be", b, []Option{{Sandbox: "x"}}},
		{"the sandbox path must be", b, []Option{{Host: "data", Sandbox: "a\x00"}}},
		{"another mount", b, []Option{{Host: "data", Sandbox: "x"}, {Host: "~", Sandbox: "./x"}}},
		{"the limit is 256", b, make([]Option, 257)},
		{"HOME is not set", bare, []Option{{Host: "~/x", Sandbox: "x"}}},
		{"no repository", bare, []Option{{Host: "x", Sandbox: "x"}}},
	} {
		if _, err := Powers(c.options, c.bases); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestLinksThatAnAgentCouldHavePlanted(t *testing.T) {
	b := newBases(t)
	aliased := b
	aliased.Repository = filepath.Dir(b.Repository) + "/alias"
	for _, bases := range []Bases{b, aliased} {
		for host, refused := range map[string]bool{
			"link": true, "link/.npmrc": true, "data/chain": true, "data/git": true, "data/top": true, "~/onward": true,
			b.Repository + "/link": true, aliased.Repository + "/link": true,
			".": false, "data": false, "inner": false, "../home": false, "~/itself": false, b.HostHome: false,
		} {
			_, err := Resolve([]Option{{Host: host, Sandbox: "/x"}}, bases, nil)
			if (err != nil) != refused || refused && !strings.Contains(err.Error(), "name that real path instead") {
				t.Errorf("%s in %s: %v", host, bases.Repository, err)
			}
		}
	}
}

func TestPowersNameTheRealPath(t *testing.T) {
	b := newBases(t)
	got, err := Powers([]Option{{Host: "~/itself", Sandbox: "/a"}, {Host: "two\nlines", Sandbox: "/b", ReadOnly: true}}, b)
	want := []string{"mount " + b.HostHome + ", writable", `mount "` + b.Repository + `/two\nlines", read-only`}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

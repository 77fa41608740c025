package provider

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/apple"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// As it is, the cover's folder would displace the workspace.
func TestAFileOfTheWorkspaceIsFrozen(t *testing.T) {
	f := newFixture(t, apple.Options{})
	f.request.Mounts = []sdk.Mount{{Host: f.write("tree/gitconfig", "mine"), Sandbox: "gitconfig", ReadOnly: true}}
	must(t, f.create())
	f.expect("echo new > new; echo x > gitconfig || mv gitconfig other || cat gitconfig", "mine")
	if f.read("tree/new") != "new\n" || f.read("tree/gitconfig") != "mine" {
		t.Error("the workspace is not the host's")
	}
}

func TestTheUsersMounts(t *testing.T) {
	f := newFixture(t, apple.Options{Mounts: []apple.Mount{
		{Host: "~/.npmrc", Sandbox: "~/.config/npm/rc", ReadOnly: true},
		{Host: "~/notes/today", Sandbox: "~/today"},
		{Host: "~/cache", Sandbox: "build/cache"},
	}})
	f.write("home/.npmrc", "rc")
	f.write("home/notes/today", "")
	f.write("home/cache/kept", "")
	must(t, f.create())
	f.expect("set -e; touch ~/.config/new; echo note > ~/today; ls build/cache; cat ~/.config/npm/rc", "kept\nrc")
	if f.read("home/notes/today") != "note\n" {
		t.Error("the writable file is a copy")
	}
	if strings.Contains(f.read("service/calls"), "home/.npmrc") {
		t.Error("the machine was given the whole home for one file")
	}
	f.destroy()
	if left, _ := os.ReadDir(f.request.Workspace); len(left) > 0 {
		t.Errorf("mount points are left: %v", left)
	}
}

func TestWhatTheProgramWouldGetWrongIsRefused(t *testing.T) {
	f := newFixture(t, apple.Options{})
	f.write("home/a:b/file", "")
	f.write("home/data/file", "")
	must(t, os.Symlink("/etc", f.dir+"/tree/link"))
	for want, mounts := range map[string][]apple.Mount{
		"no path with a colon":        {{Host: "~/a:b", Sandbox: "/data"}},
		"to a folder of its own":      {{Host: "~/data", Sandbox: "/data"}, {Host: "~/data/file", Sandbox: "/file"}},
		"both read-only and writable": {{Host: "~/data", Sandbox: "/a"}, {Host: "~/data", Sandbox: "/b", ReadOnly: true}},
		"is a symbolic link":          {{Host: "~/data", Sandbox: "link/data"}},
	} {
		f.config.Options.Mounts = mounts
		wantFailure(t, f.create(), sdk.FailureInvalid, want)
	}
}

var otherSpellings = strings.Fields(".giT .gIt .gIT .Git .GiT .GIt .GIT")

// ignoreCase links other spellings to a file, which is how a machine sees a disk that
// ignores case.
func (f *fixture) ignoreCase(name string, spellings ...string) {
	file := f.write(name, "the host's")
	for _, spelling := range spellings {
		must(f.t, os.Link(file, filepath.Join(filepath.Dir(file), spelling)))
	}
}

func TestEverySpellingOfGitIsCovered(t *testing.T) {
	f := newFixture(t, apple.Options{})
	f.ignoreCase("tree/.git", otherSpellings...)
	f.request.Mounts = []sdk.Mount{{Host: f.write("pointer", "ours"), Sandbox: ".git", ReadOnly: true}}
	must(t, f.create())
	f.expect("for name in .[gG][iI][tT]; do echo x > $name || cat $name; done", strings.Repeat("ours", 8))
	if got := f.read("tree/.git"); got != "the host's" {
		t.Errorf("the host's .git is now %q", got)
	}
}

func TestAnotherFileOnADiskThatIgnoresCaseIsRefused(t *testing.T) {
	f := newFixture(t, apple.Options{})
	f.ignoreCase("tree/gitconfig", "GITCONFIG")
	f.request.Mounts = []sdk.Mount{{Host: f.dir + "/tree/gitconfig", Sandbox: "gitconfig", ReadOnly: true}}
	wantFailure(t, f.create(), sdk.FailureInvalid, "--strategy merge-to-head")
}

func TestAContainerThatDoesNotProtectIsNotUsed(t *testing.T) {
	for ignored, want := range map[string]string{
		workspace + "/.git":                 "nothing is mounted at",
		workspace + "/.GIT":                 ".GIT leads under a mount",
		"ro":                                "is writable",
		"sysctl.user.max_user_namespaces=0": "user namespaces",
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, apple.Options{})
			f.ignoreCase("tree/.git", otherSpellings...)
			f.request.Mounts = []sdk.Mount{{Host: f.write("pointer", "ours"), Sandbox: ".git", ReadOnly: true}}
			f.write("service/ignore", ignored)
			wantFailure(t, f.create(), sdk.FailureOther, want)
			if left, err := list(t.Context(), f.config); err != nil || len(left) > 0 {
				t.Errorf("left: %v, %v", left, err)
			}
		})
	}
}

package engine

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestRequiredMountsHold(t *testing.T) {
	asBothUsers(t, docker.Options{}, func(_ *testing.T, f *fixture) {
		for _, name := range []string{"tree/.git", "tree/libs/a/.git", "tree/libs/file", "repo/objects/info/alternates"} {
			f.write(name, "the host's")
		}
		cover := f.write("state/cover", "covered")
		f.request.Mounts = []sdk.Mount{
			{Host: cover, Sandbox: ".git", ReadOnly: true},
			{Host: f.dir + "/tree/libs/a", Sandbox: "libs/a"},
			{Host: cover, Sandbox: "libs/a/.git", ReadOnly: true},
			{Host: filepath.Dir(f.write("state/config/prompt.md", "copy")), Sandbox: ".sandcastle", ReadOnly: true},
			{Host: filepath.Dir(f.write("state/git/HEAD", "")), Sandbox: "/sandcastle/git/0"},
			{Host: f.dir + "/repo/objects", Sandbox: "/sandcastle/objects/0", ReadOnly: true},
			{Host: cover, Sandbox: "/sandcastle/objects/0/info/alternates", ReadOnly: true},
		}
		f.create()
		f.want(sh("cat .git libs/a/.git .sandcastle/prompt.md /sandcastle/objects/0/info/alternates; touch /sandcastle/git/0/x libs/x libs/a/x"),
			"coveredcoveredcopycovered")
		for _, as := range []func(string) sdk.Command{sh, sudo} {
			for _, script := range []string{"echo > .git", "touch .sandcastle/x", "touch /sandcastle/objects/0/info/x"} {
				f.wantRefused(as(script), "Read-only file system")
			}
			for _, script := range []string{"rm .git", "mv .sandcastle y", "mv libs/a libs/b", "mv libs y"} {
				f.wantRefused(as(script), "busy")
			}
			f.wantRefused(as("umount .git"), "superuser")
		}
	})
}

func TestUsersMounts(t *testing.T) {
	options := docker.Options{Mounts: []docker.Mount{
		{Host: "~/token", Sandbox: "~/.config/tool/token", ReadOnly: true},
		{Host: "data", Sandbox: "/x, y:é"},
		{Host: "data", Sandbox: "new/deep/data"},
		{Host: "data/file", Sandbox: "single"},
	}}
	asBothUsers(t, options, func(t *testing.T, f *fixture) {
		f.write("home/token", "t")
		file := f.write("repo/data/file", "d")
		f.create()
		f.want(sh(`cat ~/.config/tool/token "/x, y:é/file" new/deep/data/file single; printf more >> single; touch ~/.config/x ~/.config/tool/x`), "tddd")
		f.wantRefused(sh("echo > ~/.config/tool/token"), "Read-only file system")
		f.write("tree/new/work", "")
		f.destroy()

		if got, err := os.ReadFile(file); string(got) != "dmore" {
			t.Errorf("the host's file has %q, %v", got, err)
		}
		top, _ := filepath.Glob(f.request.Workspace + "/*")
		below, _ := filepath.Glob(f.request.Workspace + "/*/*")
		if left := slices.Concat(top, below); !slices.Equal(left, []string{f.request.Workspace + "/new", f.request.Workspace + "/new/work"}) {
			t.Errorf("the workspace has %q", left)
		}
	})
}

func TestImagesVolumeLeavesNoLitter(t *testing.T) {
	f := newFixture(t, docker.Options{})
	f.buildImage("sandcastle-test:"+newID(), "VOLUME /home/agent/workspace/node_modules")
	f.create().want(sh("ls"), "node_modules")
	f.destroy()
	if left, err := os.ReadDir(f.request.Workspace); err != nil || len(left) > 0 {
		t.Errorf("the workspace has %v, %v", left, err)
	}
}

func TestMountsThatAreRefused(t *testing.T) {
	for want, options := range map[string]docker.Options{
		"link is a symbolic link": {Mounts: []docker.Mount{{Host: ".", Sandbox: "link/x"}}},
		"/libs/a for itself":      {Tmpfs: []string{"libs"}},
		"both a tmpfs":            {Tmpfs: []string{"/x"}, Mounts: []docker.Mount{{Host: ".", Sandbox: "/x"}}},
		"/x is read-only":         {Tmpfs: []string{"/x/y"}, Mounts: []docker.Mount{{Host: ".", Sandbox: "/x", ReadOnly: true}}},
	} {
		f := newFixture(t, options)
		f.request.Mounts = []sdk.Mount{{Host: filepath.Dir(f.write("tree/libs/a/file", "")), Sandbox: "libs/a"}}
		must(t, os.Symlink("libs", f.request.Workspace+"/link"))
		wantFailure(t, f.tryCreate(), sdk.FailureInvalid, want)
	}
}

func TestSELinuxLabels(t *testing.T) {
	l := layout{Layout: mounts.Layout{Binds: []sdk.Mount{
		{Host: "/repo", Sandbox: workspace},
		{Host: "/repo/.git/private", Sandbox: "/git"},
		{Host: "/repo/.git/objects", Sandbox: "/objects", ReadOnly: true},
	}}}
	for label, want := range map[string][]string{
		"":    {"/repo:" + workspace + ":z", "/repo/.git/private:/git:z", "/repo/.git/objects:/objects:z,ro"},
		"Z":   {"/repo:" + workspace + ":z", "/repo/.git/private:/git:Z", "/repo/.git/objects:/objects:z,ro"},
		"off": nil,
	} {
		p := plan{traits: traits{selinux: true}, settings: settings{Options: docker.Options{SELinuxLabel: label}}}
		s := p.sandboxSpec(sdk.CreateRequest{}, "", l)
		host, err := s.dockerHost()
		if err != nil || !slices.Equal(host.Binds, want) || len(host.Binds)+len(host.Mounts) != len(l.Binds) {
			t.Errorf("%q: got %q, %v, %v", label, host.Binds, host.Mounts, err)
		}
		var labelled []string
		for _, m := range s.podman().Mounts {
			if len(m.Options) > 2 {
				labelled = append(labelled, strings.TrimSuffix(m.Source+":"+m.Destination+":"+m.Options[2]+","+m.Options[1], ",rw"))
			}
		}
		if !slices.Equal(labelled, want) {
			t.Errorf("%q: Podman gets %q", label, labelled)
		}
	}
	_, err := plan{traits: traits{selinux: true}}.sandboxSpec(sdk.CreateRequest{}, "", layout{Layout: mounts.Layout{Binds: []sdk.Mount{{Host: "/a:b", Sandbox: workspace}}}}).dockerHost()
	wantFailure(t, err, sdk.FailureInvalid, "set selinux_label to off")
}

func TestEngineTakesLabelledMounts(t *testing.T) {
	f := newFixture(t, docker.Options{SELinuxLabel: "Z"})
	f.request.Workspace, f.request.StateDir = t.TempDir(), t.TempDir()
	s, err := parse(f.config, nil)
	must(t, err)
	p, err := kind.plan(t.Context(), f.engine, s)
	must(t, err)
	p.selinux = true
	l, _, err := p.prepareHost(f.request, f.engine.endpoint)
	must(t, err)
	imageID, err := f.engine.imageFor(t.Context(), p, f.request)
	must(t, err)
	agent, err := f.engine.startGuest(t.Context(), p.sandboxSpec(f.request, imageID, l), f.request.Notify)
	must(t, err)
	defer agent.close()

	modes := map[string]string{}
	for _, m := range f.inspect().Mounts {
		modes[m.Destination] = m.Mode
	}
	want := map[string]string{workspace: "Z", guestPath: "z,ro"}
	if kind.Podman { // It reports no labels.
		want = map[string]string{workspace: "", guestPath: ""}
	}
	if !maps.Equal(modes, want) {
		t.Errorf("got %v", modes)
	}
}

// Links to one file are how an engine's machine sees a disk that ignores case.
func TestEverySpellingOfGitIsCovered(t *testing.T) {
	asBothUsers(t, docker.Options{}, func(t *testing.T, f *fixture) {
		file := f.write("tree/.git", "the host's")
		for name := range strings.FieldsSeq(".giT .gIt .gIT .Git .GiT .GIt .GIT") {
			if err := os.Link(file, filepath.Join(filepath.Dir(file), name)); err != nil {
				t.Fatal(err)
			}
		}
		f.request.Mounts = []sdk.Mount{{Host: f.write("state/cover", "ours"), Sandbox: ".git", ReadOnly: true}}
		f.create()
		f.want(sh("cat .[gG][iI][tT]"), strings.Repeat("ours", 8))
	})
}

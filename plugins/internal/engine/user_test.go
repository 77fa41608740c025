package engine

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/containerd/errdefs"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestChooseUser(t *testing.T) {
	for _, c := range []struct {
		name       string
		options    docker.Options
		host, want user
		mapped     bool
	}{
		{name: "an ordinary user", host: user{501, 20}, want: user{501, 20}},
		{name: "a root host", mapped: true},
		{name: "a root host that asks for a user", options: docker.Options{UID: new(7), GID: new(8)}, want: user{7, 8}},
		{name: "a user who asks for root", options: docker.Options{UID: new(0)}, host: user{501, 20}, want: user{0, 20}},
	} {
		if got, mapped := chooseUser(settings{Options: c.options}, c.host); got != c.want || mapped != c.mapped {
			t.Errorf("%s: got %v, mapped %v", c.name, got, mapped)
		}
	}
}

func TestRootCommandsGiveTheAgentNothing(t *testing.T) {
	asBothUsers(t, docker.Options{}, func(_ *testing.T, f *fixture) {
		f.write("tree/sub/file", "")
		f.create()
		hook := sudo(`id -u; pwd; echo $HOME
			echo from root > /etc/hook; chown 12:12 /etc/hook; su -c 'id -un' agent
			cp /usr/bin/cat /usr/local/bin/setuid-cat; chmod 4755 /usr/local/bin/setuid-cat`)
		hook.Dir = "sub"
		f.want(hook, "0\n/home/agent/workspace/sub\n/root\nagent")
		f.want(sudo("pgrep -c -f '^"+guestPath+"'"), "2")
		f.wantRefused(sudo("mount -t tmpfs none /mnt"), "mount")

		f.want(sh("cat /etc/hook"), "from root")
		f.want(sh("setuid-cat /proc/self/status | grep -E '^(CapPrm|CapEff|NoNewPrivs)' | cut -f2"), "0000000000000000\n0000000000000000\n1")
		f.wantRefused(sh("chown 13 /etc/hook"), "not permitted")
		f.wantRefused(sh("ls /proc/$(pgrep -n -u 0 -f '^"+guestPath+"')/root/"), "Permission denied")
		f.wantRefused(sh("mv "+guestPath+" /other"), "cannot move")
	})
}

func TestMappedUserHasNoCapabilitiesAndChownsNothing(t *testing.T) {
	if os.Getuid() != 0 && !rootless {
		testenv.Missing(t, "root")
	}
	f := newFixture(t, docker.Options{Mounts: []docker.Mount{{Host: "~/cache", Sandbox: "~/.cache/tool"}}})
	if rootless {
		f.write("home/cache/mine", "")
		f.create().want(sh("id -un; stat -c %U ~/.cache/tool/mine; touch made; grep ^Cap /proc/self/status | cut -f2 | uniq"), "agent\nagent\n0000000000000000")
		made, err := os.Stat(f.request.Workspace + "/made")
		must(t, err)
		if owner := made.Sys().(*syscall.Stat_t); (user{int(owner.Uid), int(owner.Gid)}) != hostUser() {
			t.Errorf("on the host, the agent's file is %d:%d's", owner.Uid, owner.Gid)
		}
		return
	}
	for _, name := range []string{"tree/theirs", "home/cache/theirs"} {
		must(t, os.Chown(f.write(name, ""), 1234, 1234))
	}
	f.create()
	f.want(sh("id -u; grep ^Cap /proc/self/status | cut -f2 | uniq"), "0\n0000000000000000")
	f.want(sh("stat -c %u theirs ~/.cache/tool/theirs"), "1234\n1234")
}

func TestHomeIsHandedOverOncePerBuild(t *testing.T) {
	f := newFixture(t, docker.Options{UID: new(4321), GID: new(4321), Network: "none"})
	name := "sandcastle-test:" + newID()
	notices := func() int { return strings.Count(strings.Join(f.notices, "\n"), "handing /home/agent") }

	f.buildImage(name, "USER agent", "ENV BUILD=1")
	for range 2 {
		f.create().want(sh("id -u; image-tool; touch ~/.local/new; echo $BUILD"), "4321\ninstalled in the image\n1")
		f.destroy()
	}
	if notices() != 1 {
		t.Errorf("notices: %q", f.notices)
	}
	first, err := f.engine.ImageInspect(t.Context(), adaptedName(name, user{4321, 4321}))
	must(t, err)

	f.buildImage(name, "USER agent", "ENV BUILD=2")
	f.create().want(sh("echo $BUILD"), "2")
	if _, err := f.engine.ImageInspect(t.Context(), first.ID); !errdefs.IsNotFound(err) || notices() != 2 {
		t.Errorf("the earlier layer: %v; notices: %q", err, f.notices)
	}
}

func TestImageForAnotherUserIsRefused(t *testing.T) {
	f := newFixture(t, docker.Options{UID: new(501), GID: new(20)})
	want := "built for user 1000, but the sandbox runs as user 501; build it again with:\n" +
		"  sandcastle " + kind.Name + " build-image --image-name " + f.config.Options.Image + " --sandbox-opt uid=501 --sandbox-opt gid=20"
	wantFailure(t, kind.check(t.Context(), f.config), sdk.FailureInvalid, want)
	wantFailure(t, f.tryCreate(), sdk.FailureInvalid, want)
}

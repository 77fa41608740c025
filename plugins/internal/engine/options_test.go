package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestBadOptions(t *testing.T) {
	for want, options := range map[string]docker.Options{
		`image "Two Words"`:      {Image: "Two Words"},
		"uid -1":                 {UID: new(-1)},
		"gid -2":                 {GID: new(-2)},
		"give z, Z or off":       {SELinuxLabel: "yes"},
		`network "a b"`:          {Network: "a b"},
		`runtime "/bin/x"`:       {Runtime: "/bin/x"},
		"cpus -1":                {CPUs: -1},
		`memory "lots"`:          {Memory: "lots"},
		`memory "512"`:           {Memory: "512"},
		"pids 1":                 {Pids: 1},
		`groups "a\nb"`:          {Groups: []string{"a\nb"}},
		"the limit is 256":       {Groups: make([]string, 257)},
		`cap_add ""`:             {CapAdd: []string{""}},
		`devices "/etc/x"`:       {Devices: []string{"/etc/x"}},
		`devices "/dev/../x"`:    {Devices: []string{"/dev/../x"}},
		`"bind" is none of`:      {Tmpfs: []string{"/x:bind"}},
		"/.git for itself":       {Tmpfs: []string{".git"}},
		"/gone does not exist":   {Mounts: []docker.Mount{{Host: "gone", Sandbox: "/x"}}},
		"/sandcastle for itself": {Mounts: []docker.Mount{{Host: ".", Sandbox: "/sandcastle/git"}}},
	} {
		if _, err := powers(config{Options: options, Repository: t.TempDir()}, user{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPowers(t *testing.T) {
	repository, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, c := range []struct {
		options docker.Options
		host    user
		want    []string
	}{
		{host: user{501, 20}, options: docker.Options{
			Image: "x", UID: new(501), GID: new(20), Network: "none", CPUs: 1, Memory: "1g", Pids: 99,
			ReadOnly: true, Tmpfs: []string{"/x"}, SELinuxLabel: "off",
		}},
		{options: docker.Options{UID: new(1000), Network: "bridge"}},
		{host: user{501, 20}, options: docker.Options{
			Mounts: []docker.Mount{{Host: ".", Sandbox: "/x"}}, UID: new(0), GID: new(6), Groups: []string{"docker"},
			Devices: []string{"/dev/kvm:rw"}, CapAdd: []string{"cap_sys_admin"}, Network: "host", Runtime: "runsc",
		}, want: []string{
			"mount " + repository + ", writable", "run as user 0 instead of you", "run as group 6 instead of yours", "join the group docker",
			"use the device /dev/kvm (rw)", "add the capability SYS_ADMIN", "join the network host", "use the container runtime runsc",
		}},
	} {
		if got, err := powers(config{Options: c.options, Repository: repository}, c.host); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("got %q, %v\nwant %q", got, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	f := newFixture(t, docker.Options{CPUs: 0.5, Memory: "64m", Pids: 77}).create()
	if _, err := os.Stat("/sys/fs/cgroup/user.slice/cgroup.controllers"); rootless && err != nil {
		// An ordinary user has cgroups only from systemd, under cgroup v2.
		if !strings.Contains(strings.Join(f.notices, "\n"), "limits are not supported") {
			t.Errorf("notices: %q", f.notices)
		}
		return
	}
	// Each has one file under cgroup v1 and another under v2.
	f.want(sh(`cd /sys/fs/cgroup; cat cpu/cpu.cfs_quota_us cpu.max memory/memory.limit_in_bytes memory.max pids/pids.max pids.max 2>/dev/null | cut -d' ' -f1`),
		"50000\n67108864\n77")
	if out, code := f.run(sh("head -c 200m /dev/zero | tail")); code != 137 {
		t.Errorf("a command over the memory limit: exit %d, %.80q", code, out)
	}
	f.want(sh("echo still here"), "still here")
}

func TestReadOnly(t *testing.T) {
	asBothUsers(t, docker.Options{ReadOnly: true}, func(t *testing.T, f *fixture) {
		f.create()
		f.wantRefused(sh("touch /var/tmp/x"), "Read-only file system")
		f.wantRefused(sudo("touch /etc/x"), "Read-only file system")
		f.want(sh("touch x ~/x ~/.local/x; cp ~/.local/bin/image-tool /tmp; /tmp/image-tool"), "installed in the image")
		var volume string
		for _, m := range f.inspect().Mounts {
			volume += m.Name
		}
		f.destroy()
		if _, err := f.engine.VolumeInspect(t.Context(), volume); err == nil || volume == "" {
			t.Errorf("the home's volume %q is left", volume)
		}
	})
}

func TestTmpfs(t *testing.T) {
	asBothUsers(t, docker.Options{Tmpfs: []string{"/mnt:size=1m", "node_modules", "/a:b:noexec"}}, func(t *testing.T, f *fixture) {
		f.create()
		f.want(sh("cp /bin/true /mnt; /mnt/true; touch node_modules/x; stat -fc %T /mnt node_modules"), "tmpfs\ntmpfs")
		f.wantRefused(sh("head -c 2m /dev/zero > /mnt/big"), "No space left")
		f.wantRefused(sh("cp /bin/true /a:b; /a:b/true"), "Permission denied")
		f.destroy()
		if left, err := os.ReadDir(f.request.Workspace); err != nil || len(left) > 0 {
			t.Errorf("the workspace has %v, %v", left, err)
		}
	})
}

func TestGroupsDevicesCapabilitiesAndRuntime(t *testing.T) {
	options := docker.Options{Groups: []string{"4242", "audio"}, Devices: []string{"/dev/zero:/dev/mine:r"}, CapAdd: []string{"net_admin"}, Runtime: "runc"}
	asBothUsers(t, options, func(t *testing.T, f *fixture) {
		f.create()
		f.want(sh(`id -G | tr ' ' '\n' | grep -xE '29|4242' | sort -n`), "29\n4242")
		f.want(sh("head -c 3 /dev/mine | wc -c"), "3")
		const hasNetAdmin = `echo $(( 0x$(grep ^CapEff /proc/self/status | cut -f2) >> 12 & 1 ))`
		f.want(sudo(hasNetAdmin), "1")
		if uid, _ := f.run(sh("id -u")); uid == "0" {
			f.want(sh(hasNetAdmin), "1")
		}
		f.destroy()
		f.config.Options.Runtime = "absent"
		if err := f.tryCreate(); err == nil || !strings.Contains(err.Error(), "absent") {
			t.Errorf("a runtime that the engine lacks: %v", err)
		}
	})
}

func TestNetwork(t *testing.T) {
	var options docker.Options
	if rootless {
		// Root commands cannot follow a kept id into another container's network.
		options.UID = new(0)
		own := newFixture(t, docker.Options{Network: "none"}).create()
		ours, _ := own.run(sh("readlink /proc/self/ns/net"))
		own.want(sudo("readlink /proc/self/ns/net"), ours)
	}
	options.Network = "none"
	neighbour := newFixture(t, options).create()
	neighbour.want(sh("cat /sys/class/net/*/operstate | grep -c up || :"), "0")
	theirs, _ := neighbour.run(sh("readlink /proc/self/ns/net"))

	for mode, shared := range map[sdk.NetworkMode]bool{sdk.NetworkDefault: true, sdk.NetworkOpen: true, sdk.NetworkNone: false} {
		options.Network = "container:sandcastle-" + neighbour.request.ID
		f := newFixture(t, options)
		f.request.NetworkMode = mode
		ours, _ := f.create().run(sh("readlink /proc/self/ns/net"))
		if (ours == theirs) != shared || f.inspect().HostConfig.NetworkMode.IsNone() == shared {
			t.Errorf("%v: in %s, and the option names %s", mode, ours, theirs)
		}
		f.want(sudo("readlink /proc/self/ns/net"), ours)
	}
}

package install

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

const packaging = "scripts/engines/packaging"

func TestPackages(t *testing.T) {
	goreleaser := testenv.Setting(t, "SANDCASTLE_TEST_GORELEASER", "goreleaser: "+packaging)
	source, moveAway := clone(t)
	dist := t.TempDir()
	// Another platform, or -trimpath, would have every dependency compiled again.
	source.run(`make dist GORELEASER="$1" PLATFORMS="linux_$2" TRIMPATH=; mv dist/sandcastle_* dist/checksums.txt "$3"`, goreleaser, runtime.GOARCH, dist)
	moveAway()
	name := "sandcastle_" + strings.TrimPrefix(release, "v")
	archive, deb := name+"_linux_"+runtime.GOARCH+".tar.gz", name+"_"+runtime.GOARCH+".deb"
	equal(t, "the checksums", builder(t, dist).run("LC_ALL=C sha256sum --check checksums.txt"), deb+": OK\n"+archive+": OK")

	t.Run("archive", func(t *testing.T) {
		prefix := t.TempDir()
		me := user(t, prefix+"/bin")
		me.run(`tar -xf "$1" --strip-components=1 -C "$2"`, filepath.Join(dist, archive), prefix)
		me.expectWorkingSet(prefix+"/bin", bothGuests...)
		me.expectShare(prefix+"/share", "site-functions")
		expectStatic(t, prefix+"/bin/sandcastle-guest-linux-amd64", elf.EM_X86_64)
		expectStatic(t, prefix+"/bin/sandcastle-guest-linux-arm64", elf.EM_AARCH64)
	})

	t.Run("deb", func(t *testing.T) {
		root, me := container(t, dist+":/dist:ro")
		root.run(`dpkg --install "/dist/$1"; dpkg-deb --extract "/dist/$1" /unpacked`, deb)
		me.expectWorkingSet("/unpacked/usr/bin", bothGuests...)
		me.expectShare("/usr/share", "vendor-completions")
		root.run("dpkg --purge sandcastle")
		equal(t, "what is left", root.run("find /usr /etc -name '*sandcastle*'"), "")
	})

	t.Run("AppArmor", func(t *testing.T) {
		debs := testenv.Setting(t, "SANDCASTLE_TEST_APPARMOR", "AppArmor's packages: "+packaging)
		root, _ := container(t, dist+":/dist:ro", debs+":/debs:ro")
		const profiles = "apparmor_parser --skip-kernel-load --skip-cache --names /etc/apparmor.d"

		root.run(`dpkg --install /debs/bookworm/*.deb; dpkg --install "/dist/$1"`, deb)
		if known := root.run(profiles); strings.Contains(known, "sandcastle") {
			t.Errorf("AppArmor 3 was given the profile:\n%s", known)
		}
		root.run("dpkg-deb --extract /debs/trixie/libc6_*.deb /; dpkg --install --force-depends /debs/trixie/apparmor_*.deb")
		contains(t, root.run(profiles), "sandcastle-native")

		// A container cannot load a profile, and the installation must get over that.
		root.run(`printf '#!/bin/sh\n' > /usr/local/bin/aa-enabled; chmod +x /usr/local/bin/aa-enabled`)
		contains(t, root.run(`dpkg --install "/dist/$1"`, deb), "AppArmor did not load /etc/apparmor.d/sandcastle-native")
		root.run("dpkg --remove sandcastle")
		equal(t, "what is left", root.run("find /usr /etc -name '*sandcastle*'"), "")

		root.run(`echo '# Mine' > /etc/apparmor.d/sandcastle-native; dpkg --install "/dist/$1"; dpkg --purge sandcastle`, deb)
		equal(t, "the administrator's profile", root.run("cat /etc/apparmor.d/sandcastle-native"), "# Mine")
	})
}

// container starts a Debian 12 in which the native sandbox can run.
func container(t *testing.T, volumes ...string) (root, user shell) {
	t.Helper()
	const need = "Docker: scripts/engines/docker"
	docker, host := testenv.Program(t, "docker"), "--host="+testenv.Setting(t, "SANDCASTLE_TEST_DOCKER_HOST", need)
	args := []string{docker, host, "run", "--detach", "--network=none", "--env=DEBIAN_FRONTEND=noninteractive",
		"--security-opt=seccomp=unconfined", "--security-opt=systempaths=unconfined"}
	for _, volume := range volumes {
		args = append(args, "--volume="+volume)
	}
	id := shell{t: t}.run(`"$@"`, append(args, testenv.Setting(t, "SANDCASTLE_TEST_IMAGE", need))...)
	t.Cleanup(func() { must(t, exec.Command(docker, host, "rm", "--force", id).Run()) })
	return shell{t: t, start: []string{docker, host, "exec", "--user=root", id}}, shell{t: t, start: []string{docker, host, "exec", id}}
}

func expectStatic(t *testing.T, program string, machine elf.Machine) {
	t.Helper()
	file, err := elf.Open(program)
	must(t, err)
	defer file.Close()
	equal(t, "the machine of "+program, file.Machine, machine)
	equal(t, "whether "+program+" needs a loader", file.Section(".interp") != nil, false)
}

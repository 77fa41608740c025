package confine

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

func TestDiagnose(t *testing.T) {
	const proc = "proc /proc proc rw 0 0\n"
	for _, c := range []struct {
		refusal          error
		file, text, want string
	}{
		{unix.EACCES, "sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "AppArmor profile: its .deb installs one"},
		{unix.EPERM, "sys/kernel/unprivileged_userns_clone", "0\n", "sysctl -w kernel.unprivileged_userns_clone=1"},
		{unix.ENOSPC, "sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces=15000"},
		{unix.ENOSPC, "sys/user/max_user_namespaces", "10\n", "too many"},
		{unix.EPERM, "sys/kernel/unprivileged_userns_clone", "1\n", "container"},
		{nil, "self/mounts", proc + "tmpfs /proc/kcore tmpfs rw 0 0\n", "/proc/kcore is masked"},
		{nil, "self/mounts", proc + "tmpfs /proc/kcore tmpfs rw 0 0\nproc /dev/.lxc/proc proc rw 0 0\n", "<nil>"},
		{nil, "self/mounts", proc + "systemd-1 /proc/sys/fs/binfmt_misc autofs rw 0 0\n", "<nil>"},
	} {
		if got := fmt.Sprint(diagnose(c.refusal, fstest.MapFS{c.file: {Data: []byte(c.text)}})); !strings.Contains(got, c.want) {
			t.Errorf("%v with %s %q: got %q, want %q in it", c.refusal, c.file, c.text, got, c.want)
		}
	}
}

package standin

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// sudo makes its command user 0 of a namespace within the machine's. That root
// can write in /root, which the user cannot. Like the real one it resets PATH.
const sudo = `#!/bin/sh
while case $1 in -*) ;; *) false ;; esac; do shift; done
PATH=/usr/sbin:/usr/bin:/sbin:/bin exec unshare --map-root-user "$@"
`

// image is what a machine starts from: the host's programs, read-only, with the
// service's user and no network.
type image struct {
	bwrap, init, dir string
	service          Service
}

func newImage(t testing.TB, service Service) image {
	t.Helper()
	testenv.Program(t, "unshare")
	i := image{
		bwrap: testenv.Program(t, "bwrap"), dir: t.TempDir(), service: service,
		init: filepath.Join(testenv.Bin(t), "sandcastle-guest-linux-"+runtime.GOARCH),
	}
	for name, text := range map[string]string{
		"sudo":   sudo,
		"passwd": fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%s:x:1000:1000::%s:/bin/sh\n", service.User, service.Home),
		"group":  fmt.Sprintf("root:x:0:\n%s:x:1000:\n", service.User),
	} {
		must(t, os.WriteFile(filepath.Join(i.dir, name), []byte(text), 0o755))
	}
	return i
}

// arguments are bwrap's, for a machine whose files are in disk.
func (i image) arguments(disk string) ([]string, error) {
	args := []string{
		"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--new-session",
		"--proc", "/proc", "--dev", "/dev", "--perms", "0555", "--dir", "/root",
		"--ro-bind", i.init, "/.init",
		"--ro-bind", filepath.Join(i.dir, "sudo"), "/opt/bin/sudo",
		"--ro-bind", filepath.Join(i.dir, "passwd"), "/etc/passwd",
		"--ro-bind", filepath.Join(i.dir, "group"), "/etc/group",
	}
	for _, dir := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	for name, dir := range map[string]string{"tmp": "/tmp", "home": i.service.Home} {
		if err := os.Mkdir(filepath.Join(disk, name), 0o755); err != nil {
			return nil, err
		}
		args = append(args, "--bind", filepath.Join(disk, name), dir)
	}
	return append(args, "--chdir", i.service.Home, "/.init"), nil
}

func (i image) env() []string {
	return []string{"PATH=/opt/bin:/usr/local/bin:/usr/bin:/bin", "HOME=" + i.service.Home, "USER=" + i.service.User}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

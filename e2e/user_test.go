package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// as hands the world to a user without privileges, if the tests are root's.
func (w *world) as(uid int) *world {
	if os.Getuid() != 0 {
		return w
	}
	must(w.t, os.Chmod(filepath.Dir(w.dir), 0o755))
	w.sh(fmt.Sprintf("chown -R %d:%d ../..", uid, uid))
	w.user = uid
	return w
}

// publicBin is a copy of the binaries that any user can reach.
var publicBin sync.Once

func (w *world) identity() *syscall.SysProcAttr {
	if w.user == 0 {
		return &syscall.SysProcAttr{}
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(w.user), Gid: uint32(w.user)}}
}

func (w *world) program() string {
	if w.user != 0 {
		publicBin.Do(func() { must(w.t, os.CopyFS(filepath.Join(shared, "bin"), os.DirFS(testenv.Bin(w.t)))) })
		return filepath.Join(shared, "bin", "sandcastle")
	}
	return filepath.Join(testenv.Bin(w.t), "sandcastle")
}

var hasUserNamespaces = sync.OnceValue(func() bool {
	return runtime.GOOS == "linux" && exec.Command("unshare", "--user", "--map-root-user", "--mount", "true").Run() == nil
})

func needNative(t testing.TB) {
	t.Helper()
	if !hasUserNamespaces() {
		testenv.Missing(t, "Linux with user namespaces")
	}
}

func TestAnOrdinaryUserRunsEveryStrategy(t *testing.T) {
	w := newWorld(t).as(54321)
	// Go's module cache is like this, and its owner cannot remove it as it stands.
	const locked = "mkdir -p ~/locked/in ignored/in; touch ~/locked/in/f ignored/in/f; chmod -R a-w ~/locked ignored; "
	w.sh("echo ignored > .git/info/exclude")
	w.run(locked+"C f", merge...).merged(1)
	w.run(locked+"C g", "--branch", "x").done()
	w.run("C h").merged(1)
	w.expect("stat -c %u f h", w.sh("id -u; id -u"))
	w.expectTidy("main", "x")
}

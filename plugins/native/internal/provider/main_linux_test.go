package provider

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/confine"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// guestVariable hands the built guest to the test binary's own children.
const guestVariable = "SANDCASTLE_TEST_GUEST"

func TestMain(m *testing.M) {
	confine.EnterIfAsked()
	if os.Getenv(guestVariable) == "" {
		dir, err := os.MkdirTemp("", "native")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		path := filepath.Join(dir, "sandcastle-guest")
		build := exec.Command("go", "build", "-o", path, "github.com/sandcastle-go/sandcastle/plugins/internal/cmd/sandcastle-guest")
		if out, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v\n%s", err, out))
		}
		_ = os.Setenv(guestVariable, path)
	}
	findGuest = func(string) (string, error) { return os.Getenv(guestVariable), nil }
	testenv.Main(m)
}

// TestAsOrdinaryUser runs all the others again, when they have run as root.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	dir := filepath.Dir(os.Getenv(guestVariable))
	self, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	again := exec.Command(filepath.Join(dir, "tests"), "-test.v", "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	must(t, os.WriteFile(again.Path, self, 0o755))
	for _, path := range []string{dir, again.Path, os.Getenv(guestVariable)} {
		must(t, os.Chmod(path, 0o755))
	}
	again.Dir, again.Env = dir, append(os.Environ(), "HOME=/nonexistent", "PATH=/usr/bin:/bin")
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	out, err := again.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if bytes.Contains(out, []byte("--- SKIP")) {
		t.Skipf("%s", out)
	}
}

// host is a made-up machine: a home, and in it a repository.
type host struct {
	t          testing.TB
	top        string
	home, repo string
	config     config
	request    sdk.CreateRequest
}

func newHost(t testing.TB) *host {
	t.Helper()
	if err := check(t.Context(), config{}); err != nil {
		testenv.Missing(t, "user namespaces: "+err.Error())
	}
	return hostAt(t, t.TempDir())
}

func hostAt(t testing.TB, top string) *host {
	h := &host{t: t, top: top, home: top + "/home", repo: top + "/home/repo"}
	h.config = config{Repository: h.repo, HostEnv: map[string]string{"HOME": h.home, "PATH": "/usr/bin:/bin"}}
	h.request = sdk.CreateRequest{ID: "test", Workspace: h.repo + "/.sandcastle/worktrees/w", StateDir: h.repo + "/.git/sandcastle/test"}
	must(t, os.MkdirAll(h.request.Workspace, 0o755))
	h.write(h.home+"/.ssh/id", secret)
	h.write(h.repo+"/.sandcastle/.env", secret)
	h.write(h.repo+"/.git/config", secret)
	return h
}

const secret = "the-hosts-secret"

// write makes a file, which is executable if it is a script.
func (h *host) write(path, text string) {
	h.t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(h.t, os.WriteFile(path, []byte(text), mode))
}

func (h *host) link(path, target string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(h.t, os.Symlink(target, path))
}

func (h *host) read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func (h *host) destroy(ctx context.Context) error {
	return destroy(ctx, h.config, sdk.SandboxRef{ID: h.request.ID, StateDir: h.request.StateDir})
}

type box struct {
	sdk.Sandbox
	t testing.TB
}

func (h *host) create() box {
	h.t.Helper()
	sandbox, err := create(h.t.Context(), h.config, h.request)
	must(h.t, err)
	h.t.Cleanup(func() {
		must(h.t, sandbox.Close())
		must(h.t, h.destroy(context.Background()))
	})
	return box{sandbox, h.t}
}

func (b box) run(cmd sdk.Command) (string, int) {
	b.t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	exit, err := b.Exec(b.t.Context(), cmd)
	must(b.t, err)
	return strings.TrimSpace(out.String()), exit.Code
}

func sh(script string) sdk.Command { return sdk.Command{Argv: []string{"sh", "-ec", script}} }

func (b box) prints(script, want string) {
	b.t.Helper()
	if out, code := b.run(sh(script)); out != want || code != 0 {
		b.t.Errorf("%s\ngave %d and %q, want %q", script, code, out, want)
	}
}

// refuses wants each script to fail, and not for want of its program.
func (b box) refuses(scripts ...string) {
	b.t.Helper()
	for _, script := range scripts {
		if out, code := b.run(sh(script)); code == 0 || code == 127 {
			b.t.Errorf("%s\ngave %d and %q", script, code, out)
		}
	}
}

// keepsSecrets searches everywhere that the made-up host could show.
func (b box) keepsSecrets(more ...string) {
	b.t.Helper()
	b.prints("grep -Rls "+secret+" /tmp /home /sandcastle "+os.TempDir()+" "+strings.Join(more, " ")+" || :", "")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

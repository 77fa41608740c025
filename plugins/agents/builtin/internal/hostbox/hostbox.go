// Package hostbox gives tests a stand-in for a sandbox: real processes, on the host,
// with a workspace and a home of their own.
package hostbox

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/local"
)

// Box is an [sdk.Executor] whose commands end with the test.
type Box struct {
	Dir, Home, Path string

	t      testing.TB
	runner local.Runner
}

// New returns a box with an empty workspace.
func New(t testing.TB) *Box {
	root := t.TempDir()
	b := &Box{Dir: filepath.Join(root, "work space"), Home: filepath.Join(root, "home"), Path: os.Getenv("PATH"), t: t}
	if err := cmp.Or(os.Mkdir(b.Dir, 0o777), os.Mkdir(b.Home, 0o777)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.runner.Close() })
	return b
}

// Each runs a test in parallel on two boxes: with the host's programs, and with BusyBox's.
func Each(t *testing.T, test func(*testing.T, *Box)) {
	t.Parallel()
	t.Run("host", func(t *testing.T) {
		t.Parallel()
		test(t, New(t))
	})
	t.Run("busybox", func(t *testing.T) {
		t.Parallel()
		b := New(t)
		b.UseBusyBox()
		test(t, b)
	})
}

// UseBusyBox leaves only BusyBox's programs and git on the PATH.
func (b *Box) UseBusyBox() {
	b.t.Helper()
	bin := b.t.TempDir()
	out, err := exec.Command(testenv.Program(b.t, "busybox"), "--install", "-s", bin).CombinedOutput()
	if err := cmp.Or(err, os.Symlink(testenv.Program(b.t, "git"), filepath.Join(bin, "git"))); err != nil {
		b.t.Fatalf("%v: %s", err, out)
	}
	b.Path = bin
}

// ID is always "box".
func (b *Box) ID() string { return "box" }

// Workspace is Dir.
func (b *Box) Workspace() string { return b.Dir }

// Exec runs a command.
func (b *Box) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(b.Dir, cmd.Dir)
	}
	cmd.Env = append([]string{
		"HOME=" + b.Home, "PATH=" + b.Path, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com",
	}, cmd.Env...)
	cmd.Stdin = cmp.Or[io.Reader](cmd.Stdin, strings.NewReader(""))
	cmd.Stdout, cmd.Stderr = cmp.Or(cmd.Stdout, io.Discard), cmp.Or(cmd.Stderr, io.Discard)
	return b.runner.Exec(ctx, cmd)
}

// Sh runs a script that must succeed, and returns its trimmed output.
func (b *Box) Sh(script string) string {
	b.t.Helper()
	var stdout, stderr strings.Builder
	exit, err := b.Exec(b.t.Context(), sdk.Command{Argv: []string{"sh", "-ec", script}, Stdout: &stdout, Stderr: &stderr})
	if err != nil || exit.Code != 0 {
		b.t.Fatalf("%s\nexit %d, %v: %s", script, exit.Code, err, &stderr)
	}
	return strings.TrimSpace(stdout.String())
}

// Expect fails the test unless a script prints what is wanted.
func (b *Box) Expect(script, want string) {
	b.t.Helper()
	if got := b.Sh(script); got != want {
		b.t.Fatalf("%s\nprinted %q\nand not %q", script, got, want)
	}
}

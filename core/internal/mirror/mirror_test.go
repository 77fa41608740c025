package mirror

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled mirrors a new repository into another folder, which it returns.
func filled(t *testing.T) (*Mirror, Sync, string) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	near, far, state := t.TempDir(), t.TempDir(), t.TempDir()
	create := exec.Command("sh", "-c", "git init -q; mkdir a; echo x > a/b; git add .; git -c user.name=n -c user.email=e commit -qm first")
	create.Dir = near
	must(t, create.Run())
	repo, err := git.Discover(t.Context(), near)
	must(t, err)
	branch, commit, err := repo.Head(t.Context())
	must(t, err)
	private := &privategit.Dir{Repo: repo, Folder: filepath.Join(state, "private"), Owner: "test"}
	must(t, private.Seed(t.Context(), privategit.Seed{Branch: branch, Commit: commit, Checkout: repo}))

	m := &Mirror{Record: filepath.Join(state, "record")}
	s := Sync{Worktree: Worktree{Dir: near, Repositories: []Repository{{Path: ".", Private: private}}}, Warn: func(text string) { t.Error(text) }}
	s.Far, s.Moved = filepath.Join(state, "far"), func(int) {}
	s.Exec = func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
		argv := wire.Strings(start.GetArgv())
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = far, append(wire.Strings(start.GetEnv()), "PATH="+os.Getenv("PATH"))
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio.Stdin, stdio.Stdout, stdio.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		_ = cmd.Run()
		return &pb.ExecExit{Code: int32(cmd.ProcessState.ExitCode())}, nil
	}
	must(t, m.Fill(t.Context(), s))
	return m, s, far
}

// contents describes each file and link under dir.
func contents(t rapid.TB, dir string) map[string]string {
	all, err := scan(context.Background(), dir, func(name string) bool { return name == ".git" })
	must(t, err)
	found := map[string]string{}
	for name, stamp := range all {
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			found[name] = "link to " + target
		} else if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			found[name] = fmt.Sprintf("%o %s", stamp.mode&0o100, data)
		}
	}
	return found
}

func edit(t *rapid.T, dir string) {
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "-c d", "\"e\n\xff"}), 1, 3).Draw(t, "path")
	for _, part := range parts[:len(parts)-1] {
		dir = filepath.Join(dir, part)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			must(t, os.RemoveAll(dir))
			must(t, os.Mkdir(dir, 0o777))
		}
	}
	name := filepath.Join(dir, parts[len(parts)-1])
	must(t, os.RemoveAll(name))
	switch mode := rapid.SampledFrom([]fs.FileMode{0, 0o644, 0o755, fs.ModeSymlink}).Draw(t, "mode"); mode {
	case 0:
	case fs.ModeSymlink:
		must(t, os.Symlink(rapid.SampledFrom([]string{"a", "..", ".git"}).Draw(t, "target"), name))
	default:
		must(t, os.WriteFile(name, []byte(rapid.SampledFrom([]string{"", "x\n", "\x00\r\n"}).Draw(t, "content")), mode))
	}
}

// The rounds go on from one another, as a kept sandbox's do.
func TestBothSidesEndAlikeAfterAnyEdits(t *testing.T) {
	m, s, far := filled(t)
	rapid.Check(t, func(t *rapid.T) {
		from, sync := far, m.Pull
		if rapid.Bool().Draw(t, "on the host") {
			from, sync = s.Dir, m.Push
		}
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			edit(t, from)
		}
		want := contents(t, from)
		must(t, sync(context.Background(), s))
		if near, far := contents(t, s.Dir), contents(t, far); !maps.Equal(near, want) || !maps.Equal(far, want) {
			t.Fatalf("host %q\nsandbox %q\nwant %q", near, far, want)
		}
	})
}

func TestOnlyTheHostsOwnEditsAreMovedAside(t *testing.T) {
	for _, crash := range []bool{false, true} {
		m, s, far := filled(t)
		write := func(dir string, contents map[string]string) {
			for name, content := range contents {
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
			}
		}
		write(far, map[string]string{"edited": "old", "touched": "old", "alike": "old", "deleted": "old"})
		must(t, m.Pull(t.Context(), s))
		write(s.Dir, map[string]string{"edited": "host's", "touched": "old", "alike": "newer", "deleted": "host's"})
		must(t, m.Pull(t.Context(), s))
		write(far, map[string]string{"edited": "newer", "touched": "newer", "alike": "newer"})
		must(t, os.Remove(filepath.Join(far, "deleted")))
		if s.Warn = func(string) {}; crash {
			m = &Mirror{Record: m.Record}
		}
		must(t, m.Pull(t.Context(), s))
		want := map[string]string{"a/b": "0 x\n", "edited": "0 newer", "edited.host": "0 host's", "touched": "0 newer", "alike": "0 newer", "deleted": "0 host's"}
		if got := contents(t, s.Dir); !maps.Equal(got, want) {
			t.Errorf("after a crash (%v): %q", crash, got)
		}
	}
}

func TestABusyGitShowsProgress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a sandbox is Linux, and has /proc")
	}
	m, s, _ := filled(t)
	program, err := exec.LookPath("git")
	must(t, err)
	bin := t.TempDir()
	heard := filepath.Join(bin, "heard")
	must(t, os.WriteFile(filepath.Join(bin, "git"), fmt.Appendf(nil, "#!/bin/sh\nfor _ in $(seq 600); do [ -e '%s' ] && exec '%s' \"$@\"; sleep 0.1; done; kill 0", heard, program), 0o777))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	s.Moved = func(int) { _ = os.WriteFile(heard, nil, 0o666) }
	must(t, m.Pull(t.Context(), s))
}

func TestACommandWaitsForItsInput(t *testing.T) {
	failure := errors.New("there is no pack")
	link := Link{Exec: func(context.Context, *pb.ExecStart, wire.Stdio) (*pb.ExecExit, error) {
		return &pb.ExecExit{Code: 1}, nil
	}}
	if err := link.feed(t.Context(), func(context.Context, io.Writer) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}
}

func FuzzAReportStaysInItsFolder(f *testing.F) {
	const head, file, link = "files 4b825dc642cb6eb9a060e54bf8d69288fbee4904\n", ":000000 100644 0 0 A\x00", ":000000 120000 0 0 A\x00"
	f.Add([]byte(head + file + "a/b\x00\x001\nx\n"))
	f.Add([]byte(head + link + "l\x00" + file + "l/config\x00\x004\n.git\n1\nx\n"))
	f.Add([]byte(head + file + "l/a\x00" + link + "l\x00" + file + "l/config\x00\x001\nx\n4\n.git\n1\nx\n"))
	f.Add([]byte(head + ":100644 000000 0 0 D\x00to-git/config\x00\x00"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		top := t.TempDir()
		dir := filepath.Join(top, "tree")
		must(t, os.MkdirAll(filepath.Join(dir, ".git"), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, ".git", "config"), []byte("mine"), 0o666))
		must(t, os.Symlink(".git", filepath.Join(dir, "to-git")))
		outside := func() map[string]string {
			all := contents(t, top)
			maps.DeleteFunc(all, func(name, _ string) bool {
				return strings.HasPrefix(name, "tree/") && !strings.Contains(name+"/", "/.git/")
			})
			return all
		}
		before, answer := outside(), report{bufio.NewReaderSize(bytes.NewReader(sent), maxLine)}
		if _, changes, err := answer.section("files", "."); err == nil {
			_ = (&folder{dir: dir, guarded: true, known: stamps{}}).receive(changes, answer, func(string) {})
		}
		if after := outside(); !maps.Equal(before, after) {
			t.Errorf("outside the tree: %q", after)
		}
	})
}

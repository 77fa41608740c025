package local

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRunner(t *testing.T) *Runner {
	runner := &Runner{}
	t.Cleanup(func() { _ = runner.Close() })
	return runner
}

func sh(script string) sdk.Command { return sdk.Command{Argv: []string{"sh", "-c", script}} }

// running is a command whose output is read as it comes.
type running struct {
	*bufio.Reader
	done chan struct{}
	exit sdk.Exit
	err  error
}

func begin(ctx context.Context, runner *Runner, cmd sdk.Command) *running {
	out, sink := io.Pipe()
	cmd.Stdout, cmd.Stderr = sink, sink
	if cmd.Stdin == nil {
		cmd.Stdin = strings.NewReader("")
	}
	r := &running{Reader: bufio.NewReader(out), done: make(chan struct{})}
	go func() {
		r.exit, r.err = runner.Exec(ctx, cmd)
		_ = sink.Close()
		close(r.done)
	}()
	return r
}

func (r *running) line() string {
	line, _ := r.ReadString('\n')
	return strings.TrimSpace(line)
}

func (r *running) rest() string {
	out, _ := io.ReadAll(r)
	<-r.done
	return strings.TrimSpace(string(out))
}

func alive(t *testing.T, pid string) bool {
	t.Helper()
	number, err := strconv.Atoi(pid)
	must(t, err)
	return slices.ContainsFunc(processes(), func(p process) bool { return p.pid == number })
}

func TestCommands(t *testing.T) {
	runner := newRunner(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Setenv("PLUGINS_OWN", "leaked")
	must(t, os.Mkdir(dir+"/bin", 0o755))
	must(t, os.WriteFile(dir+"/bin/tool", []byte("#!/bin/sh\necho \"$(pwd) $A $1\""), 0o755))
	must(t, os.WriteFile(dir+"/text", nil, 0o644))
	data := bytes.Repeat([]byte("x"), 3<<20)
	for _, c := range []struct {
		cmd  sdk.Command
		code int
		want string
	}{
		{sdk.Command{Argv: []string{"tool", "$A *"}, Dir: dir + "/bin", Env: []string{"A=1", "A=2", "PATH=" + dir + "/bin"}}, 0, dir + "/bin 2 $A *"},
		{sdk.Command{Argv: []string{"cat"}, Stdin: bytes.NewReader(data)}, 0, string(data)},
		{sh("echo no >&2; exit 7"), 7, "no"},
		{sh(`echo "[$PLUGINS_OWN]"`), 0, "[]"},
		{sh("kill -9 $$"), 137, ""},
		{sdk.Command{Argv: []string{"tool"}}, 127, "not found"},
		{sdk.Command{Argv: []string{"./text"}, Dir: dir}, 126, "denied"},
		{sdk.Command{Argv: []string{"true"}, Dir: dir + "/gone"}, 126, "cannot work in " + dir + "/gone"},
	} {
		r := begin(t.Context(), runner, c.cmd)
		if got := r.rest(); r.err != nil || r.exit.Code != c.code || !strings.Contains(got, c.want) {
			t.Errorf("%q: exit %d, %v, %.200q", c.cmd.Argv, r.exit.Code, r.err, got)
		}
	}
}

func TestTerminal(t *testing.T) {
	keys, keyboard := io.Pipe()
	defer keyboard.Close()
	resizes := make(chan *sdk.TerminalSize)
	cmd := sh(`stty -echo; trap 'stty size' WINCH; trap 'exit 9' INT; stty size; while :; do sleep 0.02; done`)
	cmd.Stdin, cmd.Terminal, cmd.Resizes = keys, &sdk.TerminalSize{Columns: 100, Rows: 30}, resizes
	r := begin(t.Context(), newRunner(t), cmd)
	first := r.line()
	resizes <- &sdk.TerminalSize{Columns: 50, Rows: 20}
	second := r.line()
	_, err := keyboard.Write([]byte("\x03"))
	must(t, err)
	if r.rest(); first != "30 100" || second != "20 50" || r.exit.Code != 9 {
		t.Errorf("sizes %q and %q, exit %d, %v", first, second, r.exit.Code, r.err)
	}
}

func TestSignalReachesDescendants(t *testing.T) {
	signals := make(chan sdk.Signal)
	cmd := sh(`trap : TERM; sh -c 'echo ready; exec sleep 600'; exit $?`)
	cmd.Signals = signals
	r := begin(t.Context(), newRunner(t), cmd)
	r.line()
	signals <- sdk.SignalTerminate
	if r.rest(); r.exit.Code != 143 {
		t.Errorf("exit %d, %v", r.exit.Code, r.err)
	}
}

func TestCancellingKillsJobsInOtherGroups(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := sh(`set -m; trap '' TERM HUP; sleep 600 & echo $!; wait`)
	cmd.Terminal = &sdk.TerminalSize{Columns: 80, Rows: 24}
	r := begin(ctx, newRunner(t), cmd)
	job := r.line()
	cancel()
	if r.rest(); !errors.Is(r.err, context.Canceled) || alive(t, job) {
		t.Errorf("got %v; the job lives: %v", r.err, alive(t, job))
	}
}

func TestChildrenThatHoldTheOutput(t *testing.T) {
	runner := newRunner(t)
	cmd := sh("sleep 600 & echo $!")
	if alive(t, begin(t.Context(), runner, cmd).rest()) {
		t.Error("a child outlived its command")
	}
	cmd.KeepChildren = true
	kept := begin(t.Context(), runner, cmd).rest()
	if !alive(t, kept) {
		t.Error("a kept child has ended")
	}
	must(t, runner.Close())
	if alive(t, kept) {
		t.Error("a kept child outlived the sandbox")
	}
	r := begin(t.Context(), runner, cmd)
	r.rest()
	if failure, ok := errors.AsType[*sdk.Failure](r.err); !ok || failure.Class != sdk.FailureGone {
		t.Errorf("after Close: %v", r.err)
	}
}

func TestCommandsEndWithThePlugin(t *testing.T) {
	runner := newRunner(t)
	r := begin(t.Context(), runner, sh(`trap '' TERM HUP; sleep 600 & echo $!; wait`))
	child := r.line()
	// This is all that the kernel does for a plugin that is killed.
	must(t, runner.held.Close())
	if r.rest(); r.exit.Code != 137 {
		t.Errorf("exit %d, %v", r.exit.Code, r.err)
	}
	if alive(t, child) {
		t.Error("a child outlived the plugin")
	}
}

package guest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// strays leaves three sleepers: a plain one, one in its own session, and one
// that is also orphaned and has no environment.
const strays = `
	: > pids
	sleeper='echo $$ >> pids; exec sleep 600'
	sh -c "$sleeper" &
	setsid sh -c "$sleeper" &
	(setsid env -i /bin/sh -c "$sleeper" &)
	until [ $(wc -l < pids) = 3 ]; do sleep 0.01; done
`

func TestExec(t *testing.T) {
	g := start(t)
	must(t, os.MkdirAll(filepath.Join(g.dir, "sub", "bin"), 0o755))
	must(t, os.WriteFile(filepath.Join(g.dir, "sub", "bin", "tool"), []byte("#!/bin/sh\necho tool"), 0o755))
	must(t, os.WriteFile(filepath.Join(g.dir, "plain"), nil, 0o644))

	for name, c := range map[string]struct {
		cmd  sdk.Command
		out  string
		code int
	}{
		"exit code":       {sh("echo out; exit 7"), "out\n", 7},
		"fatal signal":    {sh("kill -9 $$"), "", 137},
		"no input":        {sdk.Command{Argv: []string{"cat"}}, "", 0},
		"odd arguments":   {sdk.Command{Argv: []string{"printf", "%s|", "", "a b", "\xff$x"}}, "|a b|\xff$x|", 0},
		"environment":     {sdk.Command{Argv: []string{"env"}, Env: []string{"BOTH=1", "NEW=a=b", "BOTH=2"}}, "PATH=/usr/bin:/bin\nOWN=guest\nBOTH=2\nNEW=a=b\n", 0},
		"relative folder": {sdk.Command{Argv: []string{"ls"}, Dir: "sub"}, "bin\n", 0},
		"absolute folder": {sdk.Command{Argv: []string{"pwd"}, Dir: "/"}, "/\n", 0},
		"its own PATH":    {sdk.Command{Argv: []string{"tool"}, Dir: "sub", Env: []string{"PATH=/none:bin"}}, "tool\n", 0},
		"missing program": {sdk.Command{Argv: []string{"tool"}}, "tool: not found in the sandbox's PATH\n", 127},
		"missing path":    {sdk.Command{Argv: []string{"./tool"}}, "./tool: it or its interpreter is not found\n", 127},
		"not executable":  {sdk.Command{Argv: []string{"plain"}, Env: []string{"PATH=."}}, "plain: permission denied\n", 126},
		"missing folder":  {sdk.Command{Argv: []string{"ls"}, Dir: "none"}, "ls: cannot work in none: no such file or directory\n", 126},
		"three files":     {sh("ls /proc/$$/fd"), "0\n1\n2\n", 0},
		// Signals from 32 up are libc's own, and make starts its commands with two of them ignored.
		"default signals": {sh("grep -c '^SigIgn:.*[08]0000000$' /proc/self/status"), "1\n", 0},
	} {
		if out, code := g.run(c.cmd); out != c.out || code != c.code {
			t.Errorf("%s: got %q and %d, want %q and %d", name, out, code, c.out, c.code)
		}
	}
}

func TestStreamsCarryAnyBytesSideBySide(t *testing.T) {
	g := start(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			data := make([]byte, i*frame.WindowSize+i)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data)
			var stdout, stderr bytes.Buffer
			exit, err := g.Exec(t.Context(), sdk.Command{
				Argv: []string{"tee", "/dev/stderr"}, Stdin: bytes.NewReader(data), Stdout: &stdout, Stderr: &stderr,
			})
			if err != nil || exit.Code != 0 || !bytes.Equal(stdout.Bytes(), data) || !bytes.Equal(stderr.Bytes(), data) {
				t.Errorf("%d bytes came back as %d and %d: %v, %v", len(data), stdout.Len(), stderr.Len(), exit, err)
			}
		})
	}
	all.Wait()
}

func TestExitDoesNotWaitForInput(t *testing.T) {
	g := start(t)
	silent, hold := io.Pipe()
	defer hold.Close()
	for _, stdin := range []io.Reader{silent, rand.NewChaCha8([32]byte{})} {
		cmd := sh("exit 3")
		cmd.Stdin = stdin
		if _, code := g.run(cmd); code != 3 {
			t.Errorf("got %d", code)
		}
	}
}

func TestDescendantsDieWithTheirCommand(t *testing.T) {
	g := start(t)
	if out, _ := g.run(sh(strays + "echo done")); out != "done\n" {
		t.Errorf("got %q", out)
	}
	g.wantAlive(g.pids(3), false)
}

func TestKeptChildrenOutliveOtherCommandsButNotTheGuest(t *testing.T) {
	g := start(t)
	keep := sh(strays)
	keep.KeepChildren = true
	g.run(keep)
	kept := g.pids(3)
	g.run(sh(strays))
	g.wantAlive(kept, true)

	must(t, g.Close())
	must(t, g.process.Wait())
	g.wantAlive(kept, false)
}

func TestKeptChildrenCanGoOnWriting(t *testing.T) {
	g := start(t)
	cmd := sh(`mkfifo go done; yes >&2 & (cat go; head -c 5000000 /dev/zero; echo $? > done) & echo main`)
	cmd.KeepChildren = true
	var out bytes.Buffer
	cmd.Stdout = &out
	_, err := g.Exec(t.Context(), cmd)
	must(t, err)
	if later, _ := g.run(sh(": > go; cat done")); out.String() != "main\n" || later != "0\n" {
		t.Errorf("got %q, and then %q", &out, later)
	}
}

func TestCancelKillsDescendants(t *testing.T) {
	g := start(t)
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	cmd := sh(strays + "trap '' TERM INT; echo; wait")
	cmd.KeepChildren = true
	out, done := g.background(ctx, cmd)
	_, err := out.Read(make([]byte, 1))
	must(t, err)
	cancel(cause)
	if got := <-done; !errors.Is(got.err, cause) {
		t.Errorf("got %v", got)
	}
	g.wantAlive(g.pids(3), false)
}

func TestSignalsReachDescendants(t *testing.T) {
	g := start(t)
	signals := make(chan sdk.Signal, 1)
	cmd := sh(`trap : TERM; setsid sh -c 'trap "echo child; exit" TERM; echo ready; while :; do sleep 0.01; done' | (trap '' TERM; cat); exit 5`)
	cmd.Signals = signals
	out, done := g.background(t.Context(), cmd)
	lines := bufio.NewScanner(out)
	lines.Scan()
	signals <- sdk.SignalTerminate
	close(signals)
	lines.Scan()
	if got := <-done; lines.Text() != "child" || got != (result{exit: sdk.Exit{Code: 5}}) {
		t.Errorf("got %q and %v", lines.Text(), got)
	}
}

func TestSlowConsumerStallsNobodyAndLosesNothing(t *testing.T) {
	g := start(t)
	const size = 4 * frame.WindowSize
	out, done := g.background(t.Context(), sh(fmt.Sprintf("head -c %d /dev/zero", size)))
	for range 20 {
		if got, _ := g.run(sh("echo other")); got != "other\n" {
			t.Fatalf("got %q", got)
		}
	}
	if n, _ := io.Copy(io.Discard, out); n != size || (<-done).err != nil {
		t.Errorf("got %d bytes of %d", n, size)
	}
}

func TestBrokenStreamKillsTheCommand(t *testing.T) {
	g := start(t)
	broken := errors.New("broken")
	reader, writer := io.Pipe()
	reader.CloseWithError(broken)
	for _, cmd := range []sdk.Command{
		{Argv: []string{"yes"}, Stdout: writer},
		{Argv: []string{"cat"}, Stdin: iotest.ErrReader(broken)},
	} {
		if _, err := g.Exec(t.Context(), cmd); !errors.Is(err, broken) {
			t.Errorf("%s: got %v", cmd.Argv, err)
		}
	}
}

func TestTerminal(t *testing.T) {
	g := start(t)
	keys, keyboard := io.Pipe()
	defer keyboard.Close()
	resizes := make(chan *sdk.TerminalSize, 1)
	cmd := sh(`stty -echo; trap 'stty size' WINCH; stty size </dev/tty >&2; while :; do sleep 0.01; done`)
	cmd.Stdin, cmd.Terminal, cmd.Resizes = keys, &sdk.TerminalSize{Columns: 80, Rows: 24}, resizes
	out, done := g.background(t.Context(), cmd)
	lines := bufio.NewScanner(out)
	if lines.Scan(); lines.Text() != "24 80" {
		t.Errorf("got %q at first", lines.Text())
	}
	resizes <- &sdk.TerminalSize{Columns: 132, Rows: 50}
	if lines.Scan(); lines.Text() != "50 132" {
		t.Errorf("got %q after a resize", lines.Text())
	}
	_, _ = io.WriteString(keyboard, "\x03")
	if got := <-done; got.exit.Code != 130 {
		t.Errorf("got %v after Ctrl-C", got)
	}

	cmd = sh("cat; seq 30000")
	cmd.Terminal = &sdk.TerminalSize{}
	if out, _ := g.run(cmd); strings.Count(out, "\r\n") != 30000 {
		t.Errorf("got %d lines", strings.Count(out, "\r\n"))
	}
}

func TestGuestSurvivesSignals(t *testing.T) {
	g := start(t)
	for signal := syscall.SIGHUP; signal <= 64; signal++ {
		if signal == syscall.SIGKILL || signal == syscall.SIGSTOP || signal >= 32 && signal <= 34 {
			continue // Only pid 1 is spared these, and those that Go leaves to libc.
		}
		if out, code := g.run(sh(fmt.Sprintf("kill -%d $PPID", signal))); code != 0 {
			t.Fatalf("%v: %s", signal, out)
		}
	}
}

func TestDeadGuestIsGone(t *testing.T) {
	g := start(t)
	for _, script := range []string{"kill -9 $PPID", "true"} {
		_, err := g.Exec(t.Context(), sh(script))
		wantClass(t, err, sdk.FailureGone)
	}
}

func TestGuestSkipsUnknownFrames(t *testing.T) {
	g := start(t)
	g.send(frame.Frame{Type: 200, Stream: 9, Payload: []byte("later")})
	if out, _ := g.run(sh("echo fine")); out != "fine\n" {
		t.Errorf("got %q", out)
	}
}

func BenchmarkExec(b *testing.B) {
	g := start(b)
	for b.Loop() {
		g.run(sdk.Command{Argv: []string{"true"}})
	}
}

func BenchmarkOutput(b *testing.B) {
	g := start(b)
	b.SetBytes(256 << 20)
	b.ReportAllocs()
	for b.Loop() {
		_, err := g.Exec(b.Context(), sh("dd if=/dev/zero bs=64K count=4096"))
		must(b, err)
	}
}

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// launcher becomes the command, after leaving a keeper in its process group. The
// keeper kills the group when the lifeline ends, for which macOS has no other
// means, and until then keeps the session's id from going to a stranger. The
// shell also searches the command's own PATH, and gives codes 126 and 127.
const launcher = `(trap '' HUP INT QUIT TERM TSTP; { read -r _; kill -s KILL 0; } <&3 >/dev/null 2>&1 &); exec "$@" 3<&-`

// Exit codes, as a shell gives them.
const (
	exitCannotRun = 126
	exitSignalled = 128
)

var signals = map[sdk.Signal]syscall.Signal{sdk.SignalInterrupt: syscall.SIGINT, sdk.SignalTerminate: syscall.SIGTERM}

// Exec is as in [sdk.Executor], with the streams, signals, terminal and exit code
// that the protocol demands. Env is the process's whole environment, Dir is a folder
// of the host's, and Root is for the caller to honour. No stream may be nil.
//
// Signals reach every process of the command, so a program that wraps another must
// outlast them. A daemon that leaves both its session and its parent is out of reach.
func (r *Runner) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if len(cmd.Argv) == 0 {
		return sdk.Exit{}, errors.New("a command needs a program to run")
	}
	// The kernel's error would blame the shell.
	if _, err := os.Stat(cmd.Dir + "/."); err != nil {
		_, err = fmt.Fprintf(complaints(cmd), "%.1024s: cannot work in %.4096s: %v\n", cmd.Argv[0], cmd.Dir, errors.Unwrap(err))
		return sdk.Exit{Code: exitCannotRun}, err
	}
	streams, err := openStdio(cmd)
	if err != nil {
		return sdk.Exit{}, fmt.Errorf("opening the input and output of %.1024s: %w", cmd.Argv[0], err)
	}
	process, err := r.start(cmd, streams)
	streams.connect()
	defer streams.finish()
	if err != nil {
		return sdk.Exit{}, err
	}

	family := session(process.Process.Pid)
	err = supervise(ctx, process, cmd, streams)
	if !cmd.KeepChildren || ctx.Err() != nil {
		r.end(family)
	}
	if ctx.Err() != nil {
		return sdk.Exit{}, context.Cause(ctx)
	}
	if process.ProcessState == nil {
		return sdk.Exit{}, err
	}
	if status := process.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return sdk.Exit{Code: exitSignalled + int(status.Signal())}, nil
	}
	return sdk.Exit{Code: process.ProcessState.ExitCode()}, nil
}

func (r *Runner) start(cmd sdk.Command, streams *stdio) (*exec.Cmd, error) {
	process := exec.Command("/bin/sh", append([]string{"-c", launcher, "sandcastle"}, cmd.Argv...)...)
	process.Dir, process.Env = cmd.Dir, append([]string{}, cmd.Env...) // With nil it would inherit.
	process.Stdin, process.Stdout, process.Stderr = streams.theirs[0], streams.theirs[1], streams.theirs[2]
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: cmd.Terminal != nil}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, sdk.Failf(sdk.FailureGone, "the sandbox is gone: it was closed")
	}
	if r.sessions == nil {
		var err error
		if r.lifeline, r.held, err = os.Pipe(); err != nil {
			return nil, err
		}
		r.sessions = map[session]bool{}
	}
	process.ExtraFiles = []*os.File{r.lifeline}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("starting %.1024s: %w", cmd.Argv[0], err)
	}
	r.sessions[session(process.Process.Pid)] = true
	return process, nil
}

// end kills a session unless Close has, after which its id may be another's.
func (r *Runner) end(family session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[family] {
		family.kill()
		delete(r.sessions, family)
	}
}

// supervise passes signals and sizes on until the command has exited.
func supervise(ctx context.Context, process *exec.Cmd, cmd sdk.Command, streams *stdio) error {
	family := session(process.Process.Pid)
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	for {
		select {
		case err := <-exited:
			return err
		case <-ctx.Done():
			family.kill()
			_ = process.Process.Kill() // In case the host lists no processes.
			return <-exited
		case signal, open := <-cmd.Signals:
			if !open {
				cmd.Signals = nil
			} else if number, known := signals[signal]; known {
				family.signal(number)
			}
		case size, open := <-cmd.Resizes:
			if !open {
				cmd.Resizes = nil
			} else {
				streams.resize(size)
			}
		}
	}
}

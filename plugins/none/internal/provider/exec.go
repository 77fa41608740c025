package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if cmd.Root {
		return sdk.Exit{}, sdk.Failf(sdk.FailureInvalid, "without a sandbox nothing is run as root: do without sudo, or use --sandbox docker")
	}
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(s.info.Workspace, cmd.Dir)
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
	process, err := s.start(cmd, streams)
	streams.connect()
	defer streams.finish()
	if err != nil {
		return sdk.Exit{}, err
	}

	family := session(process.Process.Pid)
	err = supervise(ctx, process, cmd, streams)
	if !cmd.KeepChildren || ctx.Err() != nil {
		s.end(family)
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

func (s *sandbox) start(cmd sdk.Command, streams *stdio) (*exec.Cmd, error) {
	process := exec.Command("/bin/sh", append([]string{"-c", launcher, "sandcastle"}, cmd.Argv...)...)
	process.Dir, process.Env = cmd.Dir, slices.Concat(s.env, cmd.Env)
	process.Stdin, process.Stdout, process.Stderr = streams.theirs[0], streams.theirs[1], streams.theirs[2]
	process.ExtraFiles = []*os.File{s.lifeline}
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: cmd.Terminal != nil}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions == nil {
		return nil, sdk.Failf(sdk.FailureGone, "the sandbox is gone: it was closed")
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("starting %.1024s: %w", cmd.Argv[0], err)
	}
	s.sessions[session(process.Process.Pid)] = true
	return process, nil
}

// end kills a session unless Close has, after which its id may be another's.
func (s *sandbox) end(family session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[family] {
		family.kill()
		delete(s.sessions, family)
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

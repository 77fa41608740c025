// Package hosthook runs the user's own shell commands on the host.
package hosthook

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	termGrace = 2 * time.Second
	// drainGrace is how long output is waited for once the shell has exited, in
	// case a background child holds the pipe.
	drainGrace = 100 * time.Millisecond
)

// watched runs "$1" beside a watcher that kills the process group if this process
// dies, which closes the pipe on descriptor 3.
const watched = `({ read -r _ <&3 || kill -KILL 0; } >/dev/null 2>&1 &); exec /bin/sh -c "$1" 3<&-`

// Run runs a command in dir, with env added to the host's environment, and
// returns its exit code. If ctx ends, it stops the command's whole process group.
func Run(ctx context.Context, dir, command string, env []string, output io.Writer) (int, error) {
	return Feed(ctx, dir, command, env, nil, output)
}

// Feed is Run for a command that has input.
func Feed(ctx context.Context, dir, command string, env []string, input io.Reader, output io.Writer) (int, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	lifeline, ours, err := os.Pipe()
	if err != nil {
		return 0, errors.Join(err, reader.Close(), writer.Close())
	}
	defer lifeline.Close()
	defer ours.Close()
	defer ours.WriteString("\n") //nolint:errcheck // It tells the watcher that we did not die.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", watched, "sh", command)
	cmd.ExtraFiles = []*os.File{lifeline}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, input, writer, writer
	cmd.Env = append(cmd.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = termGrace

	sink := &detachable{w: output}
	defer sink.detach()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer reader.Close()
		_, _ = io.Copy(sink, reader) // It goes on for a background child, which would die of a closed pipe.
	}()
	err = cmd.Run()
	writer.Close()
	select {
	case <-drained:
	case <-time.After(drainGrace):
	}

	if err != nil && ctx.Err() != nil {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Usually nobody is left.
		}
		return 0, context.Cause(ctx)
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}

type detachable struct {
	mu sync.Mutex
	w  io.Writer
}

func (d *detachable) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.w.Write(p)
}

func (d *detachable) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.w = io.Discard
}

package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Exec runs a command in a process group of its own.
func (s *sandbox) Exec(ctx context.Context, c sdk.Command) (sdk.Exit, error) {
	life, end := context.WithCancel(s.open)
	group, gone, err := s.newGroup(life)
	if err != nil {
		end()
		return sdk.Exit{}, err
	}
	stop := context.AfterFunc(ctx, end)
	defer func() {
		if !stop() || !c.KeepChildren {
			end()
			<-gone
		}
	}()

	// The shell reads no argument. It seeks the program, and gives 126 or 127 if that fails.
	cmd := exec.CommandContext(life, "/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, c.Argv...)...)
	cmd.Env = append([]string{"HOME=" + s.home, "PATH=" + s.path}, c.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if cmd.Dir = c.Dir; !filepath.IsAbs(c.Dir) {
		cmd.Dir = filepath.Join(s.workspace, c.Dir)
	}
	for stream, to := range map[*io.Writer]io.Writer{&cmd.Stdout: c.Stdout, &cmd.Stderr: c.Stderr} {
		pipe, flush, err := pipeTo(to)
		if err != nil {
			return sdk.Exit{}, err
		}
		defer flush()
		*stream = pipe
	}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return sdk.Exit{}, err
	}
	go func() {
		_, _ = io.Copy(stdin, c.Stdin) // The command need not read it all.
		_ = stdin.Close()
	}()
	return wait(cmd, group, c.Signals)
}

// newGroup starts the leader of a process group. The group is killed when life ends,
// and by its leader if the plugin dies.
func (s *sandbox) newGroup(life context.Context) (id int, gone <-chan struct{}, err error) {
	leader := exec.CommandContext(life, "/bin/sh", "-c", `trap '' INT TERM; read -r _; kill -KILL 0`)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	leader.Cancel = func() error { return syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }
	if _, err := leader.StdinPipe(); err != nil {
		return 0, nil, err
	}
	s.busy.RLock()
	if err := leader.Start(); err != nil {
		s.busy.RUnlock()
		return 0, nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = leader.Wait() // It is always killed.
		s.busy.RUnlock()
		close(ended)
	}()
	return leader.Process.Pid, ended, nil
}

// wait passes signals on until the command exits.
func wait(cmd *exec.Cmd, group int, signals <-chan sdk.Signal) (sdk.Exit, error) {
	numbers := map[sdk.Signal]syscall.Signal{sdk.SignalInterrupt: syscall.SIGINT, sdk.SignalTerminate: syscall.SIGTERM}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case signal := <-signals:
			_ = syscall.Kill(-group, numbers[signal]) // It may just have ended.
		case err := <-exited:
			if cmd.ProcessState == nil {
				return sdk.Exit{}, err
			}
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				return sdk.Exit{Code: 128 + int(status.Signal())}, nil
			}
			return sdk.Exit{Code: cmd.ProcessState.ExitCode()}, nil
		}
	}
}

// pipeTo returns a pipe whose content goes to w. flush passes on what is in it by then,
// without waiting for the command's children, which may hold it open for ever.
func pipeTo(w io.Writer) (pipe *os.File, flush func(), err error) {
	out, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	flushed := make(chan struct{})
	go func() {
		defer out.Close()
		_, _ = io.Copy(w, out) // It ends at the deadline that flush sets.
		if raw, err := out.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				rest := make([]byte, 1<<20)         // No pipe holds more.
				n, _ := syscall.Read(int(fd), rest) // It does not block.
				_, _ = w.Write(rest[:max(n, 0)])
			})
		}
		_ = out.SetReadDeadline(time.Time{})
		close(flushed)
		_, _ = io.Copy(io.Discard, out)
	}()
	return pipe, func() {
		_ = out.SetReadDeadline(time.Now())
		_ = pipe.Close()
		<-flushed
	}, nil
}

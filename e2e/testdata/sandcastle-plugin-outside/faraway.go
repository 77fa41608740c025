package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

type farOptions struct {
	// Dir has a folder for each sandbox, and the files by which a test steers them:
	// while `down` exists no bulk command works, and `cut` stops one halfway.
	Dir   string `json:"dir,omitempty"`
	Times int    `json:"times,omitempty"`
}

type farConfig = sdk.Config[farOptions]

// faraway is isolated as far as the host can tell. It confines nothing.
var faraway = sdk.SandboxProvider[farOptions]{
	Name:         "faraway",
	Isolation:    sdk.Isolated,
	NetworkModes: []sdk.NetworkMode{sdk.NetworkNone},
	Create: func(_ context.Context, config farConfig, request sdk.CreateRequest) (sdk.Sandbox, error) {
		if request.Workspace != "" || len(request.Mounts) > 0 {
			return nil, errors.New("it was told of the host's folders")
		}
		if err := os.MkdirAll(filepath.Join(config.Options.Dir, request.ID, "workspace"), 0o777); err != nil {
			return nil, err
		}
		return attach(config, request.ID)
	},
	Attach: func(_ context.Context, config farConfig, request sdk.AttachRequest) (sdk.Sandbox, error) {
		return attach(config, request.ID)
	},
	Destroy: func(_ context.Context, config farConfig, sandbox sdk.SandboxRef) error {
		return os.RemoveAll(filepath.Join(config.Options.Dir, sandbox.ID))
	},
	BuildImage: func(_ context.Context, config farConfig, request sdk.BuildRequest) (string, error) {
		_, err := fmt.Fprintln(request.Progress, strings.Repeat("step ", config.Options.Times))
		return "far/" + request.Name, err
	},
	RemoveImage: func(_ context.Context, _ farConfig, name string) (string, bool, error) {
		return "far/" + name, true, nil
	},
}

type farSandbox struct {
	home   string
	open   context.Context
	closed context.CancelFunc
}

func attach(config farConfig, id string) (sdk.Sandbox, error) {
	s := &farSandbox{home: filepath.Join(config.Options.Dir, id)}
	s.open, s.closed = context.WithCancel(context.Background())
	return s, s.gone()
}

func (s *farSandbox) gone() error {
	if _, err := os.Stat(s.home); err != nil {
		return sdk.Failf(sdk.FailureGone, "it has vanished")
	}
	return nil
}

func (s *farSandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: []byte("1"), Workspace: filepath.Join(s.home, "workspace"), Home: s.home}
}

func (s *farSandbox) Close() error {
	s.closed()
	time.Sleep(50 * time.Millisecond) // for the commands to be killed
	return nil
}

// Exec appends the number of bytes that each bulk command has moved to the file `traffic`.
func (s *farSandbox) Exec(ctx context.Context, command sdk.Command) (sdk.Exit, error) {
	steer := func(name string) string { return filepath.Join(s.home, "..", name) }
	if _, err := os.Stat(steer("down")); err == nil && command.Bulk {
		return sdk.Exit{}, sdk.Failf(sdk.FailureTransient, "the service is down")
	}
	if command.Bulk && os.Remove(steer("cut")) == nil {
		fmt.Fprint(command.Stdout, "objects ")
		return sdk.Exit{}, sdk.Failf(sdk.FailureTransient, "the stream was cut")
	}
	var moved counter
	moved.Add(int64(len(strings.Join(append(command.Argv, command.Env...), " "))))
	cmd := exec.Command("/usr/bin/env", command.Argv...)
	cmd.Dir, cmd.Env = s.Info().Workspace, append([]string{"HOME=" + s.home, "PATH=" + s.home + "/bin:/usr/bin:/bin"}, command.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = io.TeeReader(command.Stdin, &moved), io.MultiWriter(command.Stdout, &moved), io.MultiWriter(command.Stderr, &moved)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return sdk.Exit{}, errors.Join(s.gone(), err)
	}
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		select {
		case <-ended:
			return
		case <-ctx.Done():
		case <-s.open.Done():
		case <-command.Signals:
		}
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}()
	_ = cmd.Wait()
	if log, err := os.OpenFile(steer("traffic"), os.O_WRONLY|os.O_APPEND, 0); err == nil && command.Bulk {
		defer log.Close()
		fmt.Fprintln(log, moved.Load())
	}
	return sdk.Exit{Code: cmd.ProcessState.ExitCode()}, s.gone()
}

type counter struct{ atomic.Int64 }

func (c *counter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

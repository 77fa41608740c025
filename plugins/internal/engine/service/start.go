package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/child"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const startLimit = time.Minute

// keeper runs the service until its own input ends, which the kernel sees to
// however the plugin dies, and then removes the socket's folder. Containers are
// in sessions of their own, and end because the service held their input.
const keeper = `trap : TERM
exec 3<&0 </dev/null
{ read -r _ <&3; kill -s TERM 0; } &
"$1" system service --time=0 "unix://$3" 2>&1 3<&-
/bin/rm -rf -- "$2"
kill -s TERM 0`

// process is a service that was started here.
type process struct {
	socket   string
	lifeline io.Closer
	exited   chan struct{}
}

var (
	// turn guards running, and can be waited for under a context.
	turn    = turnstile.New()
	running = map[string]*process{}
)

// shared returns the socket of this process's one service for these settings.
func shared(ctx context.Context, p program, settings []string) (string, error) {
	if err := turn.Enter(ctx); err != nil {
		return "", err
	}
	defer turn.Leave()
	key := p.file + "\x00" + strings.Join(settings, "\x00")
	if s := running[key]; s != nil {
		if listens(ctx, s.socket) {
			return s.socket, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
	}
	s, err := start(ctx, p, settings)
	if err != nil {
		return "", err
	}
	// One that does not answer may still carry sandboxes, so it is left to end by itself.
	running[key] = s
	return s.socket, nil
}

func start(ctx context.Context, p program, settings []string) (*process, error) {
	dir, err := os.MkdirTemp(files.SocketParent(), "sandcastle-podman-")
	if err != nil {
		return nil, fmt.Errorf("making a folder for Podman's socket: %w", err)
	}
	// A pipe would break with the plugin, and kill the service in the middle of its work.
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	defer log.Close()

	s := &process{socket: filepath.Join(dir, "api.sock"), exited: make(chan struct{})}
	cmd := exec.Command("/bin/sh", "-c", keeper, "sandcastle-podman", p.file, dir, s.socket)
	// The host waits for the plugin's standard error to close, and so for the keeper.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", p.environment(settings), log, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if s.lifeline, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", p.file, err), os.RemoveAll(dir))
	}
	go func() {
		_ = child.Wait(cmd) // The log says why.
		close(s.exited)
	}()

	if err := s.await(ctx); err != nil {
		_ = s.lifeline.Close()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		said := tail.New(maxOutput)
		_, _ = io.Copy(said, io.NewSectionReader(log, 0, 1<<20))
		return nil, sdk.Failf(sdk.FailureUnavailable, "`podman system service` %v; see that `podman info` works. It said: %s", err, said)
	}
	return s, nil
}

func (s *process) await(ctx context.Context) error {
	limit := time.After(startLimit)
	for !listens(ctx, s.socket) {
		select {
		case <-s.exited:
			return errors.New("ended at once")
		case <-limit:
			return fmt.Errorf("did not listen within %v", startLimit)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

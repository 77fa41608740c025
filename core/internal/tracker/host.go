package tracker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
	"github.com/sandcastle-go/sandcastle/internal/capped"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

// host runs a tracker's programs in a folder of the user's checkout, with their
// environment.
type host struct{ dir string }

// plainOutput overrides the settings with which gh and bd would dress up their JSON.
var plainOutput = []string{"NO_COLOR=1", "CLICOLOR_FORCE=0", "GH_FORCE_TTY=", "GH_NO_UPDATE_NOTIFIER=1", "BD_JSON_ENVELOPE=0"}

var errTooMuch = fmt.Errorf("it printed more than the limit of %d MiB: narrow the backlog", maxText>>20)

// tool runs a program from the PATH, but never one that an agent could have written.
func (h host) tool(ctx context.Context, name string, args ...string) ([]byte, error) {
	for _, folder := range files.SearchPath(h.dir) {
		program := filepath.Join(folder, name)
		if files.IsProgram(program) && len(files.Trustworthy([]string{program}, h.dir)) > 0 {
			return h.run(ctx, name+" "+args[0], nil, program, args...)
		}
	}
	return nil, refusal.Errorf("%s is not on the PATH, outside the repository: install it, or choose another tracker", name)
}

func (h host) shell(ctx context.Context, command string, env ...string) ([]byte, error) {
	return h.run(ctx, command, env, "/bin/sh", "-c", command)
}

func (h host) run(ctx context.Context, shown string, env []string, program string, args ...string) ([]byte, error) {
	secrets := redact.New(environment.Secrets(nil, nil, environment.Host()))
	var printed bytes.Buffer
	stdout, stderr := &capped.Writer{To: &printed, Limit: maxText, Err: errTooMuch}, tail.New(4<<10)

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = h.dir, stdout, stderr
	path := "PATH=" + strings.Join(files.SearchPath(h.dir), string(os.PathListSeparator))
	cmd.Env = slices.Concat(cmd.Environ(), plainOutput, env, []string{path})
	// In a session of its own it cannot prompt, and its children can be stopped with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A server that it has started may hold its output open.
	cmd.WaitDelay = 2 * time.Second

	err := cmd.Run()
	switch {
	case stdout.Offered > stdout.Limit:
		return nil, fmt.Errorf("`%s`: %w", secrets.String(shown), errTooMuch)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("`%s`: %w", secrets.String(shown), context.Cause(ctx))
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return printed.Bytes(), nil
	}
	if stderr.String() == "" { // bd, for one, prints its errors as JSON.
		_, _ = stderr.Write(printed.Bytes())
	}
	return nil, errors.New(strings.TrimSpace(secrets.String(fmt.Sprintf("`%s` failed (%v)\n%s", shown, err, stderr))))
}

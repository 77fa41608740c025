package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	defaultTimeout  = 2 * time.Minute
	maxTimeout      = 24 * time.Hour
	maxCommandBytes = 120 << 10 // Linux takes 128 KiB in one argument.
	maxWait         = 10 * time.Minute
)

// launcher joins the two streams in the sandbox, which alone keeps their order.
const launcher = `exec 2>&1; if command -v bash >/dev/null; then exec bash -c "$1"; else exec sh -c "$1"; fi`

var errTimedOut = errors.New("timed out")

type bashInput struct {
	Command    string `json:"command" jsonschema:"the command line"`
	Workdir    string `json:"workdir,omitempty" jsonschema:"the folder to start in, inside the workspace; by default its top"`
	Timeout    int    `json:"timeout,omitempty" jsonschema:"seconds after which the command is killed; by default 120, and none in the background"`
	Background bool   `json:"run_in_background,omitempty" jsonschema:"return at once with a shell id, for a server or a long job"`
}

type outputInput struct {
	Shell string `json:"shell_id" jsonschema:"the id that bash gave"`
	Wait  int    `json:"wait,omitempty" jsonschema:"seconds to wait for the command to end first, at most 600"`
}

type killInput struct {
	Shell string `json:"shell_id" jsonschema:"the id that bash gave"`
}

func (s *Set) shellTools() []Tool {
	return []Tool{
		changing(newTool("bash", "Run a shell command in the sandbox, and return its output and exit code. Each call is a new shell with no input "+
			"and no terminal, and whatever it leaves running is killed: start servers with run_in_background.", s.bash, s.bashTarget)),
		reading(newTool("bash_output", "Return what a background command has printed since the last look, and whether it still runs.",
			s.bashOutput, nothing)),
		newTool("kill_background", "Kill a background command and all that it started.", s.killBackground, nothing),
	}
}

func nothing[I any](I) (Target, error) { return Target{}, nil }

func (s *Set) bashTarget(in bashInput) (Target, error) {
	switch {
	case strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0):
		return Target{}, errors.New("the command must not be empty, nor have a NUL in it")
	case len(in.Command) > maxCommandBytes:
		return Target{}, fmt.Errorf("the command is over %d KiB: write it to a file, and run that", maxCommandBytes>>10)
	case in.Timeout < 0 || in.Timeout > int(maxTimeout.Seconds()):
		return Target{}, fmt.Errorf("timeout is in seconds, from 1 to %.0f", maxTimeout.Seconds())
	case in.Workdir == "":
		return Target{Command: in.Command}, nil
	}
	target, err := s.pathTarget(in.Workdir)
	target.Command = in.Command
	return target, err
}

func (s *Set) bash(ctx context.Context, in bashInput) (string, error) {
	if _, err := s.bashTarget(in); err != nil {
		return "", err
	}
	command := sdk.Command{Argv: []string{"sh", "-c", launcher, "sh", in.Command}, Env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true"}}
	if in.Workdir != "" {
		out, err := s.inWorkspace(ctx, request{verb: "folder", path: in.Workdir, limit: maxPathBytes})
		if err != nil {
			return "", err
		}
		command.Dir = string(out)
	} else if lazy, ok := s.sandbox.(*LazySandbox); ok {
		// The event needs its id, and the timeout is not for opening it.
		if _, err := lazy.connect(ctx); err != nil {
			return "", err
		}
	}
	timeout := time.Duration(in.Timeout) * time.Second
	if !in.Background {
		timeout = cmp.Or(timeout, defaultTimeout)
	}
	sh, err := s.shells.start(in.Background, func(ctx context.Context, sh *shell) (sdk.Exit, error) {
		if timeout > 0 {
			var cancel func()
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", errTimedOut, timeout))
			defer cancel()
		}
		command.Stdout, command.Stderr = &sh.output, &sh.output
		return s.watched(ctx, command, Event{Command: in.Command, Shell: sh.id})
	})
	if err != nil {
		return "", err
	}
	if in.Background {
		return fmt.Sprintf("Started in the background, with the shell_id %s.", sh.id), nil
	}
	defer context.AfterFunc(ctx, func() { sh.stop(context.Cause(ctx)) })()
	<-sh.done
	if sh.err != nil && !errors.Is(sh.err, errTimedOut) {
		return "", sh.err
	}
	return sh.report(), nil
}

func (s *Set) watched(ctx context.Context, command sdk.Command, event Event) (sdk.Exit, error) {
	event.Kind = CommandStarted
	s.emit(event)
	exit, err := s.sandbox.Exec(ctx, command)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if event.Kind, event.ExitCode = CommandFinished, exit.Code; err != nil {
		event.ExitCode = -1
	}
	s.emit(event)
	return exit, err
}

func (s *Set) bashOutput(ctx context.Context, in outputInput) (string, error) {
	sh, err := s.shells.find(in.Shell)
	if err != nil {
		return "", err
	}
	select {
	case <-sh.done:
	case <-time.After(time.Duration(min(max(in.Wait, 0), int(maxWait.Seconds()))) * time.Second):
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	return sh.report(), nil
}

func (s *Set) killBackground(_ context.Context, in killInput) (string, error) {
	sh, err := s.shells.find(in.Shell)
	if err != nil {
		return "", err
	}
	sh.stop(errors.New("killed"))
	<-sh.done
	return sh.report(), nil
}

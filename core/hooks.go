package core

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/hosthook"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

// shell is a place where hooks run.
type shell struct {
	role CommandRole
	run  func(ctx context.Context, hook Hook, output io.Writer) (exitCode int, err error)
}

func (w *heldWorktree) hostShell(log *runLog) shell {
	return shell{RoleHostHook, func(ctx context.Context, hook Hook, output io.Writer) (int, error) {
		if err := w.vetScripts(hook); err != nil {
			return 0, err
		}
		return hosthook.Run(ctx, w.tree.Dir(), hook.Command, []string{"SANDCASTLE_RUN_ID=" + log.result.RunID}, output)
	}}
}

// vetScripts keeps the host from running a script that differs from the user's own,
// on a branch where an agent may have rewritten it.
func (w *heldWorktree) vetScripts(hook Hook) error {
	theirs := hosthook.Scripts(w.tree.Dir(), hook.Command)
	if theirs == "" || !w.tree.HasHistory() || theirs == hosthook.Scripts(w.request.project.Repo.Dir, hook.Command) {
		return nil
	}
	return fmt.Errorf("its script on the branch %s is not the one in your checkout, and an agent may have written it: merge or undo that change, or make this a sandbox hook", w.tree.Branch())
}

func (s *liveSandbox) shell(log *runLog) shell {
	return shell{RoleSandboxHook, func(ctx context.Context, hook Hook, output io.Writer) (int, error) {
		start := shellScript(hook.Command)
		start.Root, start.KeepChildren = hook.Sudo, true // A hook may start a server for the agent to use.
		exit, err := s.exec(ctx, s.env(s.request, 0), start, wire.Stdio{Stdout: output, Stderr: output})
		nameShortages(exit, log.warn)
		return int(exit.GetCode()), err
	}}
}

// runHooks runs hooks in order, up to the first that fails.
func runHooks(ctx context.Context, hooks []Hook, usualTimeout time.Duration, log *runLog, in shell) error {
	for _, hook := range hooks {
		log.phase(event.PhaseHook, hook.Command)
		ctx, watch := timeout("the hook", "hook-timeout", cmp.Or(hook.Timeout, usualTimeout)).Start(ctx)
		output := log.commandOutput(outputInError)
		code, err := in.run(ctx, hook, output)
		watch.Stop()
		if said := output.finish(); err != nil || code != 0 {
			return &CommandError{Role: in.role, Command: log.redact(hook.Command), Err: err, ExitCode: code, Output: said}
		}
	}
	return nil
}

package core

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/hosthook"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// shell is a place where hooks run.
type shell struct {
	role string
	run  func(ctx context.Context, hook Hook, output io.Writer) (exitCode int, err error)
}

func (w *heldWorktree) hostShell(log *runLog) shell {
	return shell{"host hook", func(ctx context.Context, hook Hook, output io.Writer) (int, error) {
		return hosthook.Run(ctx, w.tree.Dir(), hook.Command, []string{"SANDCASTLE_RUN_ID=" + log.result.RunID}, output)
	}}
}

func (s *liveSandbox) shell() shell {
	return shell{"sandbox hook", func(ctx context.Context, hook Hook, output io.Writer) (int, error) {
		// A hook may start a server for the agent to use.
		start := &pb.ExecStart{Argv: wire.Bytes([]string{"sh", "-c", hook.Command}), Root: hook.Sudo, KeepChildren: true}
		exit, err := s.exec(ctx, s.env(s.request, 0), start, wire.Stdio{Stdout: output, Stderr: output})
		return int(exit.GetCode()), err
	}}
}

// runHooks runs hooks in order, up to the first that fails.
func runHooks(ctx context.Context, hooks []Hook, usualTimeout time.Duration, log *runLog, in shell) error {
	for _, hook := range hooks {
		log.phase(event.PhaseHook, hook.Command)
		ctx, watch := timeout("the hook", "hook-timeout", cmp.Or(hook.Timeout, usualTimeout)).Start(ctx)
		output := log.commandOutput()
		code, err := in.run(ctx, hook, output)
		watch.Stop()
		if said := output.finish(); err != nil || code != 0 {
			return &CommandError{Role: in.role, Command: log.redact(hook.Command), Err: err, ExitCode: code, Output: said}
		}
	}
	return nil
}

package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/diskspace"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

func (work *liveWork) preflight(ctx context.Context, workers int) error {
	var errs []error
	for _, probe := range work.probes {
		errs = append(errs, probe.checkLogin())
	}
	// Each worker has a worktree for its agent, and one for the check.
	err := cmp.Or(cmp.Or(errs...), diskspace.Check(work.usingGit(ctx), work.backlog.project.Repo, 2*workers))
	if err == nil && !work.DryRun {
		err = work.tryBase(ctx)
	}
	if hook, ok := errors.AsType[*CommandError](err); ok && (hook.Err == nil || errors.As(hook.Err, new(*TimeoutError))) {
		err = refusal.Of(err)
	}
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return fmt.Errorf("%w\nTo start all the same, pass --no-preflight", err)
	}
	return err
}

// tryBase sets up a sandbox on the commit that the tasks start from, looks for the agent
// in it, and runs the check.
func (work *liveWork) tryBase(ctx context.Context) error {
	branch, commit := work.destination.Start()
	options := work.runOptions()
	options.Name, options.CheckRetries, options.Resolve = "preflight", 0, false
	r := asideRequest(toMergeInSandbox, options, commit)
	r.kind = RunKindPreflight
	return errorOf(inWorktree(ctx, r, func(ctx context.Context, w *heldWorktree, log *runLog) error {
		d := w.delivery(r, log)
		if program := work.probes[0].agent.Description.GetAgent().GetProgram(); program != "" || r.Check == "" {
			if err := d.inScratchSandbox(ctx, commit, func(s *liveSandbox) error { return s.findAgent(ctx, r) }); err != nil || r.Check == "" {
				return err
			}
		}
		failure, err := d.check(ctx, commit)
		if d.announceVerdict(); failure == "" {
			return err
		}
		said := strings.TrimSpace(failure + "\n" + log.result.Check.Output)
		return refusal.Errorf("the check fails on %s before any task has begun, so mend that first: %s", branch, said)
	}))
}

func (s *liveSandbox) findAgent(ctx context.Context, r *request) error {
	traits := r.agent.Description.GetAgent()
	ctx, watch := timeout("looking for the agent", "hook-timeout", r.HookTimeout).Start(ctx)
	defer watch.Stop()
	start := shellScript(`command -v "$1"`, cmp.Or(traits.GetProgram(), "sh"))
	if path := r.agent.options.Env["PATH"]; path != "" {
		start.Env = wire.Bytes([]string{"PATH=" + path})
	}
	exit, err := s.exec(ctx, s.env(r, 0), start, wire.Stdio{Stdout: io.Discard, Stderr: io.Discard})
	if err == nil && exit.GetCode() != 0 {
		return refusal.Errorf("the sandbox %s has no program %s: install it there with `%s`", r.sandbox.Name(), traits.GetProgram(), traits.GetInstall())
	}
	return err
}

package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

// maxCheckOutput is how much of the end of a check's output is kept, and shown to the agent.
const maxCheckOutput = 16 << 10

// check runs the request's check on a commit, in a worktree and a sandbox of its own.
func (d *delivery) check(ctx context.Context, commit string) (failure string, err error) {
	r, log := d.request, d.log
	d.verdict = nil
	log.phase(event.PhaseCheck, fmt.Sprintf("%s, on %.10s", r.Check, commit))
	var said string
	err = d.inScratchSandbox(ctx, commit, func(s *liveSandbox) error {
		log.phase(event.PhaseCheck, "")
		ctx, watch := timeout("the check", "check-timeout", r.CheckTimeout).Start(ctx)
		defer watch.Stop()
		output := log.commandOutput(maxCheckOutput)
		exit, err := s.exec(ctx, s.env(r, 0), shellScript(r.Check), wire.Stdio{Stdout: output, Stderr: output})
		nameShortages(exit, log.warn)
		if said = output.finish(); err != nil || exit.GetCode() != 0 {
			return &CommandError{Role: RoleCheck, Command: log.redact(r.Check), Err: err, ExitCode: int(exit.GetCode()), Output: said}
		}
		return nil
	})
	result := &event.Check{Command: log.redact(r.Check), Commit: commit, Passed: err == nil, Output: said}
	// The commit may be why a hook in the sandbox fails, or why the check hangs.
	if failed, ok := errors.AsType[*CommandError](err); ok && failed.Role != RoleHostHook && (failed.Err == nil || errors.As(err, new(*TimeoutError))) {
		result.Output, failed.Output = failed.Output, ""
		result.Reason = failed.Error()
	} else if err != nil {
		return "", err
	}
	d.verdict = result
	return result.Reason, nil
}

func (d *delivery) announceVerdict() {
	if d.verdict != nil {
		d.log.result.Check = d.verdict
		d.log.record(event.Event{Kind: event.KindCheck, Check: d.verdict})
	}
}

// inScratchSandbox calls use with a sandbox that has a commit checked out, the
// set-up done, and none of the agent's keys. Nothing that happens in it is kept.
func (d *delivery) inScratchSandbox(ctx context.Context, commit string, use func(*liveSandbox) error) error {
	own, log := *d.worktree.request, d.log
	own.plan = own.plan.Scratch(newID(), "the check of run "+d.request.id)
	tree, err := worktree.Claim(ctx, d.worktree.db, own.plan)
	if err != nil {
		return err
	}
	defer tree.Release()
	tree.WarnTo(log.warn)
	w := &heldWorktree{request: &own, db: d.worktree.db, tree: tree}
	// A .env may have the keys of several agents, and another may have written the commit.
	s := &liveSandbox{worktree: w, request: d.setUp, withoutHostHooks: true, withheld: d.request.agent.KeysOfPlugin()}
	if err = w.openAt(ctx, log, d.setUp, commit); err == nil {
		err = s.create(ctx, log)
	}
	if err == nil {
		err = use(s)
	}
	// What is left is recorded, and is cleared by the next command.
	if left := also(s.close(ctx, log), tree.Close(cleaningUp(ctx), false)); left != nil {
		log.warn(fmt.Sprintf("cleaning up after the check: %v", left))
	}
	return err
}

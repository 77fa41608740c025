package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) discardCommand() *cobra.Command {
	return a.recordsCommand(a.takingID(&cobra.Command{
		Use:   "discard ID",
		Short: "Drop the work of a run that has ended",
		Long: `Drop the work of a run that has ended: its worktree, with any edits, and its own branch.

What has been merged stays. Each commit that is printed has what was dropped, until git prunes it.`,
	}, func(run core.RunRecord) bool { return run.Status != core.StatusRunning && !run.Discarded }), func(ctx context.Context, c *recordsCall) error {
		done, err := c.records.Discard(ctx, c.args[0])
		return c.cleanedUp(done, false, err)
	})
}

func (a *app) gcCommand() *cobra.Command {
	var options core.GCOptions
	var age time.Duration
	command := a.recordsCommand(&cobra.Command{
		Use:   "gc",
		Short: "Remove what ended runs have left, but no work",
		Long: `Remove what ended runs have left: sandboxes, worktrees, temporary branches and old logs.

Uncommitted edits and unmerged commits are kept, and listed. To drop those, use discard.`,
	}, func(ctx context.Context, c *recordsCall) error {
		if c.flags.Changed("older-than") {
			options.OlderThan = &age
		}
		done, err := c.records.GC(ctx, options)
		return c.cleanedUp(done, options.DryRun, err)
	})
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "only say what would be removed")
	command.Flags().Var(lengthValue{length: &age, mayBeZero: true}, "older-than", "remove the records and logs of runs that ended this long ago, such as 12h or 7d (default 30d)")
	return command
}

func (c *recordsCall) cleanedUp(done *core.Cleanup, dryRun bool, err error) error {
	c.warn(done.Warnings...)
	type cleanup struct {
		*core.Cleanup
		failure
	}
	if !answer(c.app, cleanup{done, failureOf(err)}) && (err == nil || len(done.Removed)+len(done.Kept) > 0) {
		view.Cleanup(c.streams.Out, done, dryRun)
	}
	return err
}

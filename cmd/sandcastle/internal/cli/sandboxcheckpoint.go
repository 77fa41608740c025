package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

func (a *app) sandboxCheckpoint() *cobra.Command {
	command := &cobra.Command{
		Use:   "checkpoint",
		Short: "Save and restore the files of a sandbox's workspace",
		Long: `Save and restore the files of a sandbox's workspace.

A checkpoint has every file that git would not ignore. It touches no branch or index,
needs no repository, and lasts as long as the sandbox.`,
		Example: `  sandcastle sandbox checkpoint create lab --label clean
  sandcastle sandbox exec lab -- ./risky.sh
  sandcastle sandbox checkpoint restore lab clean`,
	}
	command.AddCommand(a.checkpointCreate(), a.checkpointList(), a.checkpointRestore(), a.checkpointPrune())
	return command
}

func (c *sandboxCall) withCheckpoints(ctx context.Context, sandbox string, use func(context.Context, *checkpoint.Store) error) error {
	return c.with(ctx, sandbox, func(box *core.DetachedSandbox) error {
		return c.attempt(ctx, func(ctx context.Context) error { return use(ctx, checkpoint.New(box, checkpoint.Options{})) })
	})
}

func (a *app) checkpointCreate() *cobra.Command {
	var details checkpoint.Details
	command := a.sandboxVerb(&cobra.Command{
		Use:   "create SANDBOX",
		Short: "Make a checkpoint, and print its id",
	}, func(ctx context.Context, c *sandboxCall, args []string) (err error) {
		if details.Metadata, err = pairsOf(c.flags.set, "metadata"); err != nil {
			return err
		}
		return c.withCheckpoints(ctx, args[0], func(ctx context.Context, store *checkpoint.Store) error {
			made, err := store.Create(ctx, details)
			if err == nil && !answer(c.app, made) {
				fmt.Fprintln(c.streams.Out, made.ID)
			}
			return err
		})
	}).command
	flags := command.Flags()
	flags.StringVar(&details.Label, "label", "", "a `LABEL` to use in place of the id")
	flags.StringVar(&details.Summary, "summary", "", "`TEXT` that says what it holds")
	flags.StringArray("metadata", nil, "a `KEY=VALUE` to store with it; may be repeated")
	return command
}

func (a *app) checkpointList() *cobra.Command {
	return a.sandboxVerb(&cobra.Command{
		Use:     "list SANDBOX",
		Aliases: []string{"ls"},
		Short:   "List the checkpoints, oldest first",
	}, func(ctx context.Context, c *sandboxCall, args []string) error {
		return c.withCheckpoints(ctx, args[0], func(ctx context.Context, store *checkpoint.Store) error {
			all, err := store.List(ctx)
			if err == nil && !answer(c.app, map[string][]checkpoint.Checkpoint{"checkpoints": all}) {
				view.Checkpoints(c.streams.Out, all, time.Now())
			}
			return err
		})
	}).command
}

func (a *app) checkpointRestore() *cobra.Command {
	return a.sandboxVerb(&cobra.Command{
		Use:   "restore SANDBOX CHECKPOINT",
		Short: "Put the files back as they were at a checkpoint",
		Long: `Put the files back as they were at a checkpoint.

CHECKPOINT is an id, the start of one, or a label. Ignored files stay as they are.
The present files are saved first, in a checkpoint that undoes the restore.`,
	}, func(ctx context.Context, c *sandboxCall, args []string) error {
		return c.withCheckpoints(ctx, args[0], func(ctx context.Context, store *checkpoint.Store) error {
			undo, err := store.Restore(ctx, args[1])
			if err == nil && !answer(c.app, map[string]checkpoint.Checkpoint{"undo": undo}) {
				fmt.Fprintf(c.streams.Out, "Restored. To undo it, restore %s.\n", undo.ID)
			}
			return err
		})
	}).command
}

func (a *app) checkpointPrune() *cobra.Command {
	var options checkpoint.PruneOptions
	var reasons []string
	command := a.sandboxVerb(&cobra.Command{
		Use:     "prune SANDBOX",
		Short:   "Remove checkpoints, and free their room",
		Example: `  sandcastle sandbox checkpoint prune lab --reason before-tool --keep 10`,
	}, func(ctx context.Context, c *sandboxCall, args []string) error {
		if len(reasons) == 0 && !c.command.Flags().Changed("keep") {
			return refuse(errors.New("say which to remove, with --reason or --keep; --keep 0 removes them all"))
		}
		for _, reason := range reasons {
			options.Reasons = append(options.Reasons, checkpoint.Reason(reason))
		}
		return c.withCheckpoints(ctx, args[0], func(ctx context.Context, store *checkpoint.Store) error {
			removed, err := store.Prune(ctx, options)
			if err == nil && !answer(c.app, map[string][]checkpoint.Checkpoint{"removed": removed}) {
				fmt.Fprintf(c.streams.Out, "Removed %d.\n", len(removed))
			}
			return err
		})
	}).command
	command.Flags().StringArrayVar(&reasons, "reason", nil, "only those with this `REASON`: manual, before-turn, before-tool, after-turn or restore; may be repeated")
	command.Flags().IntVar(&options.Keep, "keep", 0, "spare the latest `N` of them")
	return command
}

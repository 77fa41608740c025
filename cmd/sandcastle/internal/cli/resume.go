package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) resumeCommand() *cobra.Command {
	command := a.takingID(&cobra.Command{
		Use:   "resume ID",
		Short: "Go on with a run that was interrupted, was stopped or failed",
		Long: `Go on with a run that was interrupted, was stopped or failed, with the options that it had.

What the agent had done is saved first, and it goes on in its session if it has sessions.
The exit codes are those of run.`,
	}, func(run core.RunRecord) bool {
		return run.Kind == core.RunKindRun && !run.Discarded && wasCutShort(run.Status)
	})
	newSession := command.Flags().Bool("new-session", false, "start the agent afresh on the work that is there")
	flags := takeFlags(command.Flags(), "env", "trust", "json")
	flags.reword(map[string]string{"env": "`KEY=VALUE` for the sandbox, or KEY to pass yours on, as a secret must be given again; may be repeated"})
	command.RunE = func(command *cobra.Command, args []string) error {
		began, again, given := time.Now(), view.MergeFlags{}, core.RunOptions{Trust: a.trusted}
		resume := func(ctx context.Context, o core.RunOptions) (*core.Result, error) {
			records, err := core.OpenRecords(ctx, a.dir)
			if err != nil {
				return unstarted(err), err
			}
			defer records.Close()
			if run, err := records.Get(ctx, args[0]); err == nil && run.Strategy == core.StrategyMergeToHead {
				again.Into = run.TargetBranch
			}
			return records.Resume(ctx, args[0], core.ResumeOptions{Env: o.Env, NewSession: *newSession, OnEvent: o.OnEvent, Trust: o.Trust})
		}
		if err := flags.lay(&given); err != nil {
			return err
		}
		result, err := a.run(command.Context(), resume, given)
		return a.summarize(toRun, result, err, time.Since(began), again)
	}
	return command
}

func wasCutShort(status core.Status) bool {
	return status != core.StatusRunning && status != core.StatusCompleted && status != core.StatusExhausted
}

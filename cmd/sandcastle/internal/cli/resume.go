package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) resumeCommand() *cobra.Command {
	var given core.RunOptions
	var env []string
	var newSession, asJSON bool
	command := a.takingID(&cobra.Command{
		Use:   "resume ID",
		Short: "Go on with a run that was interrupted, was stopped or failed",
		Long: `Go on with a run that was interrupted, was stopped or failed, with the options that it had.

What the agent had done is saved first, and it goes on in its session if it has sessions.
The exit codes are those of run.`,
	}, func(run core.RunRecord) bool {
		return run.Kind == core.RunKindRun && !run.Discarded && wasCutShort(run.Status)
	})
	command.Flags().StringArrayVar(&env, "env", nil, "`KEY=VALUE` for the sandbox, or KEY to pass yours on; a secret must be given again")
	command.Flags().BoolVar(&newSession, "new-session", false, "start the agent afresh on the work that is there")
	command.Flags().BoolVar(&given.Trust, "trust", false, "let the repository's config have power over the host, without asking")
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as one JSON object")
	command.RunE = func(command *cobra.Command, args []string) error {
		began, again := time.Now(), view.MergeFlags{}
		given.Trust = given.Trust || trustedByEnv()
		resume := func(ctx context.Context, o core.RunOptions) (*core.Result, error) {
			records, err := core.OpenRecords(ctx, a.dir)
			if err != nil {
				return unstarted(err), err
			}
			defer records.Close()
			if run, err := records.Get(ctx, args[0]); err == nil && run.Strategy == core.StrategyMergeToHead {
				again.Into = run.TargetBranch
			}
			return records.Resume(ctx, args[0], core.ResumeOptions{Env: o.Env, NewSession: newSession, OnEvent: o.OnEvent, Trust: o.Trust})
		}
		if err := addEnv(&given, env); err != nil {
			return a.report(unstarted(err), refuse(err), 0, again, asJSON, true)
		}
		result, err := a.run(command.Context(), resume, given, asJSON)
		if result.RunID == "" {
			a.printWarnings(result.Warnings...)
		}
		defer a.suggestResume(result, asJSON)
		return a.report(result, err, time.Since(began), again, asJSON, true)
	}
	return command
}

func wasCutShort(status core.Status) bool {
	return status != core.StatusRunning && status != core.StatusCompleted && status != core.StatusExhausted
}

// suggestResume ends the summary of a run that an agent has begun and not finished.
func (a *app) suggestResume(result *core.Result, asJSON bool) {
	if result.RunID == "" || len(result.Iterations) == 0 || !wasCutShort(result.Status) {
		return
	}
	out := a.streams.Out
	if asJSON {
		out = a.streams.Err
	}
	fmt.Fprint(out, view.ResumeStep(out, result.RunID))
}

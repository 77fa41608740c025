package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "run",
		Short: "Run an agent on a prompt in a sandbox, and bring back its commits",
		Long: `Run an agent on a prompt in a sandbox, and bring back its commits.

Flags override .sandcastle/config.toml. With no prompt, .sandcastle/prompt.md is used.

Exit codes: 0 done, 1 failed, 2 refused, 3 done but not merged, 130 and 143 stopped.`,
		Example: `  sandcastle run --prompt "Fix the failing test"
  sandcastle run --branch fix-login --prompt-file task.md --arg ISSUE=42
  sandcastle run --strategy merge-to-head --max-iterations 5 --copy node_modules
  sandcastle run --agent command --agent-opt run=./my-agent.sh --prompt - < task.txt`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %.40q: a prompt goes after --prompt, in quotes", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			began := time.Now()
			options, err := flags.options(a, command.Flags())
			result := unstarted(err)
			if err == nil {
				result, err = a.run(command.Context(), options, asJSON)
			}
			if result.RunID == "" {
				a.printWarnings(result.Warnings...)
				a.recoverDead(command.Context())
			}
			return a.report(result, err, time.Since(began), asJSON)
		},
	}
	flags.register(a, command)
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as one JSON object")
	return command
}

// run is core.Run with a view, and with a question if the repository needs trust.
func (a *app) run(ctx context.Context, options core.RunOptions, asJSON bool) (*core.Result, error) {
	result, err := a.watch(ctx, options, asJSON)
	if untrusted, ok := errors.AsType[*core.UntrustedError](err); ok && a.streams.CanAsk() {
		if err := a.askTrust(ctx, untrusted.Powers); err != nil {
			return unstarted(err), err
		}
		return a.run(ctx, options, asJSON)
	}
	return result, err
}

func (a *app) watch(ctx context.Context, options core.RunOptions, asJSON bool) (*core.Result, error) {
	progress := view.NewProgress(a.streams.Err)
	defer progress.Close()
	options.OnEvent = progress.Show
	ctx, stop := watchSignals(ctx,
		func() { progress.Say("Stopping, and keeping the agent's work. Press Ctrl-C again to stop at once.") },
		func(cause error) {
			progress.Abandon("Stopped at once. The next sandcastle command here saves the agent's work.")
			if asJSON {
				result := unstarted(cause)
				result.RunID, result.Status = progress.RunID(), core.StatusInterrupted
				a.printJSON(result)
			}
		})
	defer stop()
	return core.Run(ctx, options)
}

func (a *app) report(result *core.Result, err error, took time.Duration, asJSON bool) error {
	if err != nil {
		a.printError(err)
	}
	summary := a.streams.Out
	if asJSON {
		summary = a.streams.Err
		a.printJSON(result)
	}
	if result.RunID != "" {
		view.Summarize(summary, result, took)
	}
	if err == nil && result.Unmerged() {
		return exitError(exitUnmerged)
	}
	return exitError(exitCode(err))
}

// unstarted is the result of a run that err kept from reaching core.
func unstarted(err error) *core.Result {
	return &core.Result{Status: core.StatusFailed, Commits: []core.Commit{}, Iterations: []core.Iteration{}, Error: fmt.Sprint(err)}
}

func (a *app) printJSON(result *core.Result) {
	encoder := json.NewEncoder(a.streams.Out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(result); err != nil {
		a.printError(err)
	}
}

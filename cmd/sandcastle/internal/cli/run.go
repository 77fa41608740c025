package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

// entry is one of core's ways to take a run from start to end.
type entry func(context.Context, core.RunOptions) (*core.Result, error)

func (a *app) runCommand() *cobra.Command {
	return a.entryCommand(core.Run, runFlags{job: true, prompt: true}, &cobra.Command{
		Use:   "run",
		Short: "Run an agent on a prompt in a sandbox, and bring back its commits",
		Long: `Run an agent on a prompt in a sandbox, and bring back its commits.

Flags override .sandcastle/config.toml. With no prompt, .sandcastle/prompt.md is used.

Exit codes: 0 done, 1 failed, 2 refused, 3 done but not merged, 130 and 143 stopped.`,
		Example: `  sandcastle run --prompt "Fix the failing test"
  sandcastle run --branch fix-login --prompt-file task.md --arg ISSUE=42
  sandcastle run --strategy merge-to-head --max-iterations 5 --copy node_modules
  sandcastle run --agent command --agent-opt run=./my-agent.sh --prompt - < task.txt`,
	})
}

func (a *app) interactiveCommand() *cobra.Command {
	return a.entryCommand(core.Interactive, runFlags{prompt: true}, &cobra.Command{
		Use:   "interactive",
		Short: "Work with an agent in its own interface, in a sandbox",
		Long: `Work with an agent in its own interface, in a sandbox.

When you leave the agent, its commits are collected as for a run. A first prompt
comes only from a flag. With --sandbox none the agent runs on the host, with
its own permission prompts, if it has any.

With an agent that has no interface, such as builtin, this is a plain chat.`,
		Example: `  sandcastle interactive --branch explore
  sandcastle interactive --resume-session ID --prompt "Why did you do that?"`,
	})
}

func (a *app) shellCommand() *cobra.Command {
	return a.entryCommand(core.Shell, runFlags{}, &cobra.Command{
		Use:   "shell",
		Short: "Open a shell in the sandbox that an agent would get",
		Long: `Open a shell in the sandbox that an agent would get.

When you leave it, what you committed is collected as for a run. The exit code is
the shell's, unless Sandcastle has one of its own to give.`,
		Example: `  sandcastle shell
  echo 'which node; env' | sandcastle shell --sandbox docker`,
	})
}

func (a *app) entryCommand(enter entry, flags runFlags, command *cobra.Command) *cobra.Command {
	flags.register(a, command)
	asJSON := command.Flags().Bool("json", false, "print the result as one JSON object")
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.Args = func(command *cobra.Command, args []string) error {
		// `--fork-session ID` is short for `--resume-session ID --fork-session`.
		if set := command.Flags(); len(args) == 1 && set.Changed("fork-session") && !set.Changed("resume-session") {
			return set.Set("resume-session", args[0])
		}
		if len(args) > 0 && flags.prompt {
			return fmt.Errorf("unexpected argument %.40q: a prompt goes after --prompt, in quotes", args[0])
		}
		return cobra.NoArgs(command, args)
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		began := time.Now()
		options, err := flags.options(a, command.Flags())
		result := unstarted(err)
		if err == nil {
			result, err = a.run(command.Context(), enter, options, *asJSON)
		}
		if result.RunID == "" {
			a.printWarnings(result.Warnings...)
			a.recoverDead(command.Context())
		}
		if flags.job {
			defer a.suggestResume(result, *asJSON)
		}
		return a.report(result, err, time.Since(began), mergeFlags(command.Flags(), options), *asJSON, flags.job || flags.merge)
	}
	return command
}

// run is an entry with a view, and with a question if the repository needs trust.
func (a *app) run(ctx context.Context, enter entry, options core.RunOptions, asJSON bool) (*core.Result, error) {
	result, err := a.watch(ctx, enter, options, asJSON)
	if untrusted, ok := errors.AsType[*core.UntrustedError](err); ok && a.streams.CanAsk() {
		if err := a.askTrust(ctx, untrusted.Powers); err != nil {
			return unstarted(err), err
		}
		return a.run(ctx, enter, options, asJSON)
	}
	return result, err
}

func (a *app) watch(ctx context.Context, enter entry, options core.RunOptions, asJSON bool) (*core.Result, error) {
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
				printJSON(a, result)
			}
		})
	defer stop()
	return enter(ctx, options)
}

func (a *app) report(result *core.Result, err error, took time.Duration, again view.MergeFlags, asJSON, summaryIsOutput bool) error {
	if err != nil {
		a.printError(err)
	}
	summary := a.streams.Err
	if asJSON {
		printJSON(a, result)
	} else if summaryIsOutput {
		summary = a.streams.Out
	}
	if result.RunID != "" {
		view.Summarize(summary, result, took, again)
	}
	switch {
	case err != nil:
		return exitError(exitCode(err))
	case result.Unmerged():
		return exitError(exitUnmerged)
	case result.ExitCode != nil:
		return exitError(*result.ExitCode)
	}
	return nil
}

// unstarted is the result of a run that err kept from reaching core.
func unstarted(err error) *core.Result {
	return &core.Result{Status: core.StatusFailed, Commits: []core.Commit{}, Iterations: []core.Iteration{}, Error: fmt.Sprint(err)}
}

package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

// entry is one of core's ways to take a run from start to end.
type entry func(context.Context, core.RunOptions) (*core.Result, error)

func (a *app) runCommand() *cobra.Command {
	return a.entryCommand(toRun, core.Run, &cobra.Command{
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
	command := a.entryCommand(toInteract, core.Interactive, &cobra.Command{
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
	command.Flags().Lookup("prompt").Usage = "the `TEXT` that the agent gets, byte for byte" // Its stdin is the keyboard.
	return command
}

func (a *app) shellCommand() *cobra.Command {
	return a.entryCommand(toShell, core.Shell, &cobra.Command{
		Use:   "shell",
		Short: "Open a shell in the sandbox that an agent would get",
		Long: `Open a shell in the sandbox that an agent would get.

When you leave it, what you committed is collected as for a run. The exit code is
the shell's, unless Sandcastle has one of its own to give.`,
		Example: `  sandcastle shell
  echo 'which node; env' | sandcastle shell --sandbox docker`,
	})
}

func (a *app) entryCommand(p purpose, enter entry, command *cobra.Command) *cobra.Command {
	flags := takeFlagsFor(command.Flags(), p)
	if p&prompted != 0 {
		command.Args = checkRunArgs
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		began := time.Now()
		options, err := a.runOptions(flags, p)
		if err != nil {
			a.recoverDead(command.Context())
			return err
		}
		result, err := a.run(command.Context(), enter, options)
		if result.RunID == "" {
			a.recoverDead(command.Context())
		}
		return a.summarize(p, result, err, time.Since(began), mergeFlags(flags.set, options))
	}
	return command
}

func checkRunArgs(command *cobra.Command, args []string) error {
	// `--fork-session ID` is short for `--resume-session ID --fork-session`.
	if set := command.Flags(); len(args) == 1 && set.Changed("fork-session") && !set.Changed("resume-session") {
		return set.Set("resume-session", args[0])
	}
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %.40q: a prompt goes after --prompt, in quotes", args[0])
	}
	return nil
}

// run is an entry with a view.
func (a *app) run(ctx context.Context, enter entry, options core.RunOptions) (result *core.Result, err error) {
	err = a.withTrust(ctx, func() error {
		result, err = a.watch(ctx, enter, options)
		return err
	})
	if result.RunID == "" { // There were no events to carry them.
		a.warn(result.Warnings...)
	}
	return result, err
}

func (a *app) watch(ctx context.Context, enter entry, options core.RunOptions) (*core.Result, error) {
	progress := view.NewProgress(a.streams.Err)
	defer progress.Close()
	options.OnEvent = progress.Show
	ctx, stop := watchSignals(ctx,
		func() { progress.Say("Stopping, and keeping the agent's work. Press Ctrl-C again to stop at once.") },
		func(cause error) {
			progress.Abandon("Stopped at once. The next sandcastle command here saves the agent's work.")
			result := unstarted(cause)
			result.RunID, result.Status = progress.RunID(), core.StatusInterrupted
			answer(a, result)
		})
	defer stop()
	return enter(ctx, options)
}

// summarize says how a run ended, and returns its exit code.
func (a *app) summarize(p purpose, result *core.Result, err error, took time.Duration, again view.MergeFlags) error {
	if err != nil {
		view.Error(a.streams.Err, err)
	}
	answer(a, result)
	out := a.forPeople()
	if p&atTerminal != 0 { // Stdout was the agent's, or the shell's.
		out = a.streams.Err
	}
	if result.RunID != "" {
		view.Summarize(out, result, took, again)
		if p == toRun && len(result.Iterations) > 0 && wasCutShort(result.Status) {
			view.SuggestResume(out, result.RunID)
		}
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
	return &core.Result{Status: core.StatusFailed, Commits: []core.Commit{}, Iterations: []core.Iteration{}, Error: err.Error()}
}

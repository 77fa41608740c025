package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

const workExitCodes = `Exit codes: 0 every task landed or needed no change, 1 something failed or a limit was
reached, 2 refused, 3 a task did not land, 130 and 143 stopped.`

func (a *app) workCommand() *cobra.Command {
	return a.backlogCommand(&workFlags{}, &cobra.Command{
		Use:   "work",
		Short: "Work a backlog: each task through the check and into one merge commit",
		Long: `Work a backlog: each task through the check and into one merge commit.

The tasks are those that ` + "`sandcastle tasks`" + ` lists. They land on ` + core.DefaultWorkBranch + `, so your
checkout is not touched. Run it again, at any time: it repeats nothing, and finishes
what was cut off.

` + workExitCodes,
		Example: `  sandcastle work --jobs 10 --until 07:00 --max-cost 40 --check "make test" --detach
  sandcastle work --tracker github --review --pr
  sandcastle work --dry-run`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %.40q: to work on one task, use `sandcastle retry TASK`", args[0])
			}
			return nil
		},
	})
}

func (a *app) retryCommand() *cobra.Command {
	flags := &workFlags{}
	command := &cobra.Command{
		Use:   "retry TASK",
		Short: "Work on one task again, with your advice or your answer",
		Long: `Work on one task again, with your advice or your answer.

The agent goes on from the task's commits, and learns how the last attempt ended. A task
that is done starts anew. It has the flags of the last ` + "`work`" + `, beneath those that you
give here.

` + workExitCodes,
		Example: `  sandcastle retry 42 --note "Use the existing parser in internal/csv"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one task, as `sandcastle tasks` lists it; advice goes after --note, in quotes")
			}
			flags.given.Retry = args[0]
			return nil
		},
	}
	command.Flags().StringVar(&flags.given.Note, "note", "", "`TEXT` for the agent, which it gets until the task lands")
	command.Flags().BoolVar(&flags.noInherit, "no-inherit", false, "leave out the flags of the last work")
	a.backlogCommand(flags, command).Flags().Lookup("jobs").Hidden = true
	return command
}

func (a *app) backlogCommand(flags *workFlags, command *cobra.Command) *cobra.Command {
	flags.register(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) error {
		job := &backlogJob{app: a}
		if flags.detach && !flags.given.DryRun {
			if job.parent = takeParent(); job.parent == nil {
				return startDetached()
			}
		}
		options, err := flags.options(command.Context(), a)
		if err != nil {
			return err
		}
		a.recoverDead(command.Context())
		result, err := job.run(command.Context(), options)
		return job.summarize(result, err, options.DryRun, view.WorkFlags{Merge: mergeFlags(command.Flags(), options.Run), PR: options.PR})
	}
	return command
}

// backlogJob is one `work` or `retry`.
type backlogJob struct {
	*app
	// parent is set if the command is to detach itself.
	parent *parent
}

func (j *backlogJob) run(ctx context.Context, options core.WorkOptions) (result *core.WorkResult, err error) {
	refused := j.withTrust(ctx, func() error {
		if result, err = j.watch(ctx, options); result.WorkID != "" { // It has begun, so it is not begun again.
			return nil
		}
		return err
	})
	return result, cmp.Or(refused, err)
}

func (j *backlogJob) watch(ctx context.Context, options core.WorkOptions) (*core.WorkResult, error) {
	board := view.NewWorkBoard(j.streams.Err)
	defer board.Close()
	options.Run.OnEvent, options.OnTask = board.Show, board.Update
	options.OnStart = func(started core.WorkResult) {
		if board.Begin(started); j.parent != nil {
			board.Retire()
			j.detach(started)
		}
	}
	ctx, stop := watchSignals(ctx,
		func() { board.Say("Stopping, and keeping the agents' work. Press Ctrl-C again to stop at once.") },
		func(cause error) {
			board.Abandon("Stopped at once. The next `sandcastle work` saves the agents' work, and goes on.")
			result := board.SoFar()
			result.Status, result.Error = core.StatusInterrupted, cause.Error()
			answer(j.app, result)
		})
	defer stop()
	return core.Work(ctx, options)
}

// detach says how to follow the work, and lets go of the terminal.
func (j *backlogJob) detach(started core.WorkResult) {
	type detached struct {
		core.WorkResult
		PID int `json:"pid"`
	}
	if !answer(j.app, detached{started, os.Getpid()}) {
		view.AnnounceDetached(j.streams.Out, started, os.Getpid())
	}
	if err := j.parent.leave(started.LogFilePath); err != nil {
		j.warn("the work stays in the foreground: " + err.Error())
	}
	j.streams = view.Standard()
}

func (j *backlogJob) summarize(result *core.WorkResult, err error, dryRun bool, again view.WorkFlags) error {
	if err != nil {
		view.Error(j.streams.Err, err)
	}
	answer(j.app, result)
	switch {
	case result.WorkID != "":
		view.SummarizeWork(j.forPeople(), result, again)
	case err == nil:
		view.PlanWork(j.forPeople(), result)
	}
	switch {
	case err != nil:
		return exitError(exitCode(err))
	case dryRun || result.Done():
		return nil
	case slices.ContainsFunc(result.Tasks, func(t core.TaskResult) bool { return t.Outcome == core.OutcomeFailed }):
		return exitError(exitFailed)
	}
	return exitError(exitUnmerged)
}

// unstartedWork is the result of a work that err kept from reaching core.
func unstartedWork(err error) *core.WorkResult {
	return &core.WorkResult{Status: core.StatusFailed, Tasks: []core.TaskResult{}, Error: err.Error()}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

func (a *app) tasksCommand() *cobra.Command {
	var profile, tracker string
	var asJSON, trust bool
	load := func() (core.TaskOptions, error) {
		config, err := core.LoadConfig(a.dir)
		if err != nil {
			return core.TaskOptions{}, err
		}
		options, err := config.TaskOptions(profile)
		options.OverrideTracker(tracker)
		options.Trust = trust || trustedByEnv()
		return options, err
	}
	command := &cobra.Command{
		Use:   "tasks",
		Short: "List the tracker's tasks, and which are ready",
		Long: `List the tracker's tasks, and which are ready.

Unless the config names another tracker, a task is a Markdown file in
.sandcastle/tasks. One that is done, but that the tracker failed to close, is
closed now.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			a.recoverDead(command.Context())
			var tasks []core.Task
			options, err := load()
			if err == nil {
				tasks, err = a.tasks(command.Context(), options)
			}
			if asJSON {
				printJSON(a, newTaskList(tasks, err))
			} else if err == nil {
				a.printTasks(tasks)
			}
			return err
		},
	}
	command.PersistentFlags().StringVar(&tracker, "tracker", "", "the `TRACKER`: files, github, beads or command (default the config's, or files)")
	command.PersistentFlags().StringVar(&profile, "profile", "", "the config's `PROFILE` to use")
	command.Flags().BoolVar(&trust, "trust", false, "run the config's tracker commands without asking")
	command.Flags().BoolVar(&asJSON, "json", false, "print the tasks as one JSON object")
	command.AddCommand(a.reopenCommand(load))
	return command
}

func (a *app) reopenCommand(load func() (core.TaskOptions, error)) *cobra.Command {
	return &cobra.Command{
		Use:   "reopen ID...",
		Short: "Have tasks that are done be done again",
		Long: `Have tasks that are done be done again, on a new branch.

This changes only Sandcastle's record. A task that is closed in its tracker has to
be reopened there; in github and beads, that is all it takes.`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, ids []string) error {
			options, err := load()
			if err != nil {
				return err
			}
			for _, id := range ids {
				if err := core.ReopenTask(command.Context(), options, id); err != nil {
					return err
				}
				fmt.Fprintln(a.streams.Out, printable.String(id), "no longer counts as done.")
			}
			return nil
		},
	}
}

// tasks lists them, with a question if the repository needs trust.
func (a *app) tasks(ctx context.Context, options core.TaskOptions) ([]core.Task, error) {
	watched, stop := watchSignals(ctx, func() {}, func(error) {})
	tasks, err := core.Tasks(watched, options)
	stop()
	if untrusted, ok := errors.AsType[*core.UntrustedError](err); ok && a.streams.CanAsk() {
		if err := a.askTrust(ctx, untrusted.Powers); err != nil {
			return nil, err
		}
		return a.tasks(ctx, options)
	}
	return tasks, err
}

type taskList struct {
	Tasks []core.Task `json:"tasks"`
	Error string      `json:"error,omitempty"`
}

func newTaskList(tasks []core.Task, err error) taskList {
	if err != nil {
		return taskList{Tasks: []core.Task{}, Error: err.Error()}
	}
	return taskList{Tasks: tasks}
}

var taskStyles = map[core.TaskState]view.Style{
	core.TaskReady: view.Green, core.TaskWaiting: view.Yellow, core.TaskStuck: view.Red, core.TaskDone: view.Dim,
}

func (a *app) printTasks(tasks []core.Task) {
	if len(tasks) == 0 {
		fmt.Fprintln(a.streams.Err, "There are no tasks. `sandcastle tasks --help` says where they come from.")
	}
	out, width := a.streams.Out, 0
	for _, task := range tasks {
		width = max(width, min(utf8.RuneCountInString(task.ID), 32))
	}
	indent := "\n" + strings.Repeat(" ", len("waiting  ")+width+len("  "))
	for _, task := range tasks {
		state := out.Paint(taskStyles[task.State], fmt.Sprintf("%-7s", task.State))
		fmt.Fprintf(out, "%s  %-*s  %s", state, width, printable.String(task.ID), printable.Line(task.Title, 100))
		if task.Reason != "" {
			fmt.Fprint(out, indent, out.Paint(view.Dim, strings.ReplaceAll(printable.String(task.Reason), "\n", indent)))
		}
		fmt.Fprintln(out)
	}
}

package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

func (a *app) tasksCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tasks",
		Short: "List the tracker's tasks, and which are ready",
		Long: `List the tracker's tasks, and which are ready.

Unless the config names another tracker, a task is a Markdown file in
.sandcastle/tasks. One that is done, but that the tracker failed to close, is
closed now.`,
		RunE: func(command *cobra.Command, _ []string) error {
			a.recoverDead(command.Context())
			options, err := a.taskOptions(command.Flags())
			if err != nil {
				return err
			}
			return a.attempt(command.Context(), func(ctx context.Context) error {
				tasks, err := core.Tasks(ctx, options)
				if err == nil && !answer(a, taskList{Tasks: tasks}) {
					view.Tasks(a.streams, tasks)
				}
				return err
			})
		},
	}
	takeTracker(command.PersistentFlags())
	takeFlags(command.PersistentFlags(), "profile", "trust", "json")
	command.AddCommand(a.reopenCommand())
	return command
}

func takeTracker(set *pflag.FlagSet) {
	set.String("tracker", "", "the `TRACKER`: files, github, beads or command (default the config's, or files)")
}

func (a *app) taskOptions(set *pflag.FlagSet) (core.TaskOptions, error) {
	config, err := core.LoadConfig(a.dir)
	if err != nil {
		return core.TaskOptions{}, err
	}
	options, err := config.TaskOptions(textOf(set, "profile"))
	options.OverrideTracker(textOf(set, "tracker"))
	options.Trust = a.trusted
	return options, err
}

func (a *app) reopenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reopen TASK...",
		Short: "Have tasks that are done be done again",
		Long: `Have tasks that are done be done again, on a new branch.

This changes only Sandcastle's record. A task that is closed in its tracker has to
be reopened there; in github and beads, that is all it takes.`,
		RunE: func(command *cobra.Command, ids []string) error {
			a.recoverDead(command.Context())
			options, err := a.taskOptions(command.Flags())
			reopened := []string{}
			for _, id := range ids {
				if err == nil {
					err = core.ReopenTask(command.Context(), options, id)
				}
				if err == nil {
					reopened = append(reopened, id)
					fmt.Fprintln(a.forPeople(), printable.String(id), "no longer counts as done.")
				}
			}
			answer(a, struct {
				Reopened []string `json:"reopened"`
				failure
			}{reopened, failureOf(err)})
			return err
		},
	}
}

type taskList struct {
	Tasks []core.Task `json:"tasks"`
	failure
}

func unlisted(err error) taskList { return taskList{[]core.Task{}, failureOf(err)} }

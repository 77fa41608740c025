package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// recordsCall is a command at work on the repository's records.
type recordsCall struct {
	*app
	records *core.Records
	flags   *pflag.FlagSet
	args    []string
}

func (a *app) recordsCommand(command *cobra.Command, do func(context.Context, *recordsCall) error) *cobra.Command {
	takeFlags(command.Flags(), "json")
	command.RunE = func(command *cobra.Command, args []string) error {
		records, err := core.OpenRecords(command.Context(), a.dir)
		if err != nil {
			return err
		}
		defer records.Close()
		return do(command.Context(), &recordsCall{app: a, records: records, flags: command.Flags(), args: args})
	}
	return command
}

func (c *recordsCall) recover(ctx context.Context) {
	results, err := core.Recover(ctx, c.dir)
	for _, result := range results {
		c.warn(result.Warnings...)
	}
	if err != nil {
		c.warn(err.Error())
	}
}

// takingID has a command take one run's id, and complete those of the runs that fit.
func (a *app) takingID(command *cobra.Command, fits func(core.RunRecord) bool) *cobra.Command {
	const offered = 200
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("give one run's id, or its beginning: `sandcastle ps --all` lists them")
		}
		return nil
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) (ids []string, _ cobra.ShellCompDirective) {
		records, err := core.OpenRecords(command.Context(), a.dir)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer records.Close()
		runs, _ := records.List(command.Context(), core.RunFilter{All: true})
		for _, run := range runs {
			if len(args) == 0 && len(ids) < offered && strings.HasPrefix(run.RunID, typed) && (fits == nil || fits(run)) {
				ids = append(ids, strings.TrimSpace(run.RunID+"\t"+string(run.Status)+" "+printable.Line(run.Name, 60)))
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	return command
}

func (a *app) psCommand() *cobra.Command {
	var filter core.RunFilter
	command := a.recordsCommand(&cobra.Command{
		Use:   "ps",
		Short: "List the runs that are running or were interrupted",
	}, func(ctx context.Context, c *recordsCall) error {
		c.recover(ctx)
		runs, err := c.records.List(ctx, filter)
		type list struct {
			Runs []core.RunRecord `json:"runs"`
		}
		if err == nil && !answer(c.app, list{runs}) {
			view.Runs(a.streams.Out, runs, filter.All, time.Now())
			if work, err := core.LoadWork(ctx, a.dir, ""); err == nil { // It is only a hint.
				view.WorkStanding(a.streams.Err, work)
			}
		}
		return err
	})
	command.Flags().BoolVarP(&filter.All, "all", "a", false, "add those that have ended")
	command.Flags().IntVarP(&filter.Limit, "limit", "n", 0, "list only the newest `N`")
	command.Flags().StringVar(&filter.Before, "before", "", "list only those that began before the run `ID`")
	return command
}

func (a *app) showCommand() *cobra.Command {
	return a.recordsCommand(a.takingID(&cobra.Command{
		Use:   "show ID",
		Short: "Show how a run stands, and where its work is",
	}, nil), func(ctx context.Context, c *recordsCall) error {
		c.recover(ctx)
		run, err := c.records.Get(ctx, c.args[0])
		if err == nil && !answer(c.app, run) {
			view.Run(a.streams.Out, run, time.Now())
		}
		return err
	})
}

func (a *app) logsCommand() *cobra.Command {
	var options core.EventOptions
	var verbose bool
	command := a.recordsCommand(a.takingID(&cobra.Command{
		Use:   "logs ID",
		Short: "Print a run's log",
		Long: `Print a run's log.

With --json each line is one event, with the offset from which the later ones can be read.`,
	}, nil), func(ctx context.Context, c *recordsCall) error {
		c.recover(ctx)
		out := bufio.NewWriter(a.streams.Out)
		printer, encoder := event.NewPrinter(out), json.NewEncoder(out)
		printer.Verbose = verbose
		encoder.SetEscapeHTML(false)
		for e, err := range c.records.Events(ctx, c.args[0], options) {
			if err == nil && c.asJSON {
				c.answered.Store(true)
				err = encoder.Encode(e)
			} else if err == nil {
				e.Time = e.Time.Local()
				err = printer.Print(e.Event)
			}
			if err != nil || options.Follow {
				if err = errors.Join(err, out.Flush()); err != nil {
					return err
				}
			}
		}
		err := errors.Join(printer.EndLine(), out.Flush())
		if options.Follow { // Its process may have died.
			c.recover(ctx)
		}
		return err
	})
	command.Flags().Lookup("json").Usage = "print each event as a line of JSON"
	command.Flags().BoolVarP(&options.Follow, "follow", "f", false, "go on until the run ends")
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "add each phase, and the tools' whole input and output")
	command.Flags().Int64Var(&options.Offset, "offset", 0, "begin after the event that --json gave this `OFFSET`")
	return command
}

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	command := a.recordsCommand(a.takingID(&cobra.Command{
		Use:   "diff ID",
		Short: "Print what a run has changed, with what is uncommitted in its worktree",
	}, nil), func(ctx context.Context, c *recordsCall) error {
		c.recover(ctx)
		if stat || c.asJSON {
			diff, err := c.records.Diff(ctx, c.args[0], nil)
			if err == nil && !answer(c.app, diff) {
				view.DiffStat(a.streams.Out, diff)
			}
			return err
		}
		return view.Patch(a.streams.Out, func(patch io.Writer) error {
			_, err := c.records.Diff(ctx, c.args[0], patch)
			return err
		})
	})
	command.Flags().BoolVar(&stat, "stat", false, "print only each file's counts of lines, as --json does")
	return command
}

func (a *app) stopCommand() *cobra.Command {
	return a.recordsCommand(a.takingID(&cobra.Command{
		Use:   "stop ID",
		Short: "Stop a run or a whole `work`, and keep what it has done",
		Long: `Stop a run, as Ctrl-C would, and wait until its work has been kept.

Other runs in the same process go on. With the id of a ` + "`sandcastle work`" + `, all its runs
stop and no more tasks start.`,
	}, func(run core.RunRecord) bool { return run.Status == core.StatusRunning }), func(ctx context.Context, c *recordsCall) error {
		c.recover(ctx)
		run, err := c.records.Stop(ctx, c.args[0])
		if errors.Is(err, core.ErrNoRun) && c.args[0] != "" {
			if err := c.stopWork(ctx); !errors.Is(err, core.ErrNoWork) {
				return err
			}
		}
		if err == nil && !answer(c.app, run) {
			view.Run(a.streams.Out, run, time.Now())
		}
		return err
	})
}

func (c *recordsCall) stopWork(ctx context.Context) error {
	work, err := core.StopWork(ctx, c.dir, c.args[0])
	switch {
	case err != nil || answer(c.app, work):
	case work.Status == core.StatusInterrupted:
		view.WorkStanding(c.streams.Out, work)
	default:
		if work.Status != core.StatusCancelled && work.Error != "" {
			c.warn("it had ended already: " + work.Error)
		}
		view.SummarizeWork(c.streams.Out, work, view.WorkFlags{})
	}
	return err
}

package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

// pipelineFlags are what `pipeline` and `validate` both take.
type pipelineFlags struct {
	profile       string
	args          []string
	trust, asJSON bool
	// Only `pipeline` takes these.
	networkMode string
	allowHosts  []string
}

func (f *pipelineFlags) register(command *cobra.Command) {
	command.Args = cobra.MaximumNArgs(1)
	command.ValidArgsFunction = completeScripts
	set := command.Flags()
	set.StringArrayVar(&f.args, "arg", nil, "`KEY=VALUE` for the script's args; may be repeated")
	set.StringVar(&f.profile, "profile", "", "the config's `PROFILE` for the calls that name none")
	set.BoolVar(&f.trust, "trust", false, "let the repository's scripts and config have power over the host, without asking")
	set.BoolVar(&f.asJSON, "json", false, "print the result as one JSON object")
}

func completeScripts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"star"}, cobra.ShellCompDirectiveFilterFileExt
}

func (f *pipelineFlags) options() (pipeline.Options, error) {
	options := pipeline.Options{Profile: f.profile, Trust: f.trust || trustedByEnv(), NetworkMode: core.NetworkMode(f.networkMode), AllowHosts: f.allowHosts}
	if err := addPairs(&options.Args, "arg", f.args); err != nil {
		return options, refuse(err)
	}
	return options, nil
}

// scriptPath is the script that a command's arguments name, if any.
func (a *app) scriptPath(args []string) string {
	switch {
	case len(args) == 0:
		return ""
	case filepath.IsAbs(args[0]):
		return args[0]
	}
	return filepath.Join(a.dir, args[0])
}

func (a *app) pipelineCommand() *cobra.Command {
	var flags pipelineFlags
	command := &cobra.Command{
		Use:   "pipeline [FILE]",
		Short: "Run a script that composes runs, merges and tasks",
		Long: `Run a script that composes runs, merges and tasks.

The script is Starlark, a small dialect of Python; by default .sandcastle/main.star.
Whatever it leaves open is closed when it ends.

Exit codes: 0 done, 1 failed, 2 refused, 3 done but not all merged, 130 and 143 stopped.`,
		Example: `  sandcastle pipeline
  sandcastle pipeline .sandcastle/nightly.star --arg limit=4`,
		RunE: func(command *cobra.Command, args []string) error {
			began := time.Now()
			a.recoverDead(command.Context())
			var ledger pipeline.Ledger
			err := a.runPipeline(command.Context(), flags, args, &ledger)
			return a.reportPipeline(newPipelineResult(&ledger, err), err, time.Since(began), flags.asJSON)
		},
	}
	flags.register(command)
	command.Flags().StringVar(&flags.networkMode, "network-mode", "", "`MODE` of every sandbox: open, public, allow or none (default the script's or the config's)")
	command.Flags().StringArrayVar(&flags.allowHosts, "allow-host", nil, allowHostUsage+"; may be repeated")
	a.completeRunFlags(command)
	return command
}

func (a *app) runPipeline(ctx context.Context, flags pipelineFlags, args []string, ledger *pipeline.Ledger) error {
	options, err := flags.options()
	if err != nil {
		return err
	}
	config, err := core.LoadConfig(a.dir)
	if err != nil {
		return err
	}
	script, err := pipeline.Load(config, a.scriptPath(args))
	if err != nil {
		return err
	}
	if err := script.Findings.Err(); err != nil {
		return err
	}
	if !options.Trust {
		if err := a.demandTrust(ctx, config, script, args); err != nil {
			return err
		}
	}

	printed := a.streams.Out
	if flags.asJSON {
		printed = a.streams.Err
	}
	board := view.NewBoard(a.streams.Err, printed)
	defer board.Close()
	options.Watch, options.Print, options.Warn = board.Watch, board.Print, board.Warn
	for _, warning := range script.Findings {
		board.Warn(warning.Error())
	}
	ctx, stop := watchSignals(ctx,
		func() { board.Say("Stopping, and keeping the agents' work. Press Ctrl-C again to stop at once.") },
		func(cause error) {
			board.Abandon("Stopped at once. The next sandcastle command here saves the agents' work.")
			if flags.asJSON {
				result := newPipelineResult(ledger, cause)
				result.Status = core.StatusInterrupted
				printJSON(a, result)
			}
		})
	defer stop()
	return script.Run(ctx, options, ledger)
}

// demandTrust settles all that a pipeline may need before it starts, since nobody may be
// there to ask later.
func (a *app) demandTrust(ctx context.Context, config *core.Config, script *pipeline.Pipeline, args []string) error {
	powers, err := config.Powers(ctx, script.Scripts()...)
	switch {
	case err != nil || len(powers) == 0:
		return err
	case a.streams.CanAsk():
		return a.askTrust(ctx, powers)
	}
	err = &core.UntrustedError{Folder: config.Folder(), Powers: powers}
	if len(args) > 0 {
		err = fmt.Errorf("%w\nA script outside .sandcastle has to be named: `sandcastle trust FILE`.", err) //nolint:revive,staticcheck // It ends in a sentence.
	}
	return refuse(err)
}

type pipelineResult struct {
	Status core.Status    `json:"status"`
	Runs   []pipeline.Run `json:"runs"`
	Error  string         `json:"error,omitempty"`
}

func newPipelineResult(ledger *pipeline.Ledger, err error) pipelineResult {
	result := pipelineResult{Status: core.StatusCompleted, Runs: ledger.Runs()}
	if err != nil {
		result.Status, result.Error = core.StatusFailed, err.Error()
	}
	if exitCode(err) > exitUnmerged {
		result.Status = core.StatusCancelled
	}
	return result
}

func (a *app) reportPipeline(result pipelineResult, err error, took time.Duration, asJSON bool) error {
	if err != nil {
		a.printError(err)
	}
	if asJSON {
		printJSON(a, result)
	}
	if slices.ContainsFunc(result.Runs, pipeline.Run.Eventful) {
		view.SummarizePipeline(a.streams.Err, result.Status, result.Runs, took)
	}
	switch {
	case err != nil:
		return exitError(exitCode(err))
	case slices.ContainsFunc(result.Runs, func(run pipeline.Run) bool { return run.Outstanding }):
		return exitError(exitUnmerged)
	}
	return nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

// takeScriptFlags adds what `pipeline` and `validate` both take, and more of a run's.
func takeScriptFlags(command *cobra.Command, more ...string) runFlags {
	command.ValidArgsFunction = completeScripts
	flags := takeFlags(command.Flags(), append(more, "arg", "profile", "trust", "json")...)
	flags.reword(map[string]string{
		"arg":     "`KEY=VALUE` for the script's args; may be repeated",
		"profile": "the config's `PROFILE` for the calls that name none",
		"trust":   "let the repository's scripts and config have power over the host, without asking",
	})
	return flags
}

func (a *app) scriptOptions(flags runFlags) (pipeline.Options, error) {
	var given core.RunOptions
	err := flags.lay(&given)
	return pipeline.Options{Profile: flags.profile(), Args: given.Args, Trust: a.trusted, NetworkMode: given.NetworkMode, AllowHosts: given.AllowHosts}, err
}

// scriptPath is the script that a command's arguments name, if any.
func (a *app) scriptPath(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return a.fromDir(args[0])
}

func (a *app) pipelineCommand() *cobra.Command {
	var flags runFlags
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
			return a.summarizePipeline(newPipelineResult(&ledger, err), err, time.Since(began))
		},
	}
	flags = takeScriptFlags(command, "network-mode", "allow-host")
	flags.reword(map[string]string{"network-mode": "`MODE` of every sandbox: open, public, allow or none (default the script's or the config's)"})
	return command
}

func (a *app) runPipeline(ctx context.Context, flags runFlags, args []string, ledger *pipeline.Ledger) error {
	options, err := a.scriptOptions(flags)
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
		if err := a.trustScript(ctx, config, script, len(args) > 0); err != nil {
			return err
		}
	}

	board := view.NewBoard(a.streams.Err, a.forPeople())
	defer board.Close()
	options.Watch, options.Print, options.Warn = board.Watch, board.Print, board.Warn
	for _, warning := range script.Findings {
		board.Warn(warning.Error())
	}
	ctx, stop := watchSignals(ctx,
		func() { board.Say("Stopping, and keeping the agents' work. Press Ctrl-C again to stop at once.") },
		func(cause error) {
			board.Abandon("Stopped at once. The next sandcastle command here saves the agents' work.")
			result := newPipelineResult(ledger, cause)
			result.Status = core.StatusInterrupted
			answer(a, result)
		})
	defer stop()
	return script.Run(ctx, options, ledger)
}

func (a *app) trustScript(ctx context.Context, config *core.Config, script *pipeline.Pipeline, named bool) error {
	powers, err := config.Powers(ctx, script.Scripts()...)
	if err == nil {
		err = a.demandTrust(ctx, config, powers)
	}
	if named && errors.As(err, new(*core.UntrustedError)) {
		return fmt.Errorf("%w\nA script outside .sandcastle has to be named: `sandcastle trust FILE`.", err) //nolint:revive,staticcheck // It ends in a sentence.
	}
	return err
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

func unstartedPipeline(err error) pipelineResult { return newPipelineResult(&pipeline.Ledger{}, err) }

func (a *app) summarizePipeline(result pipelineResult, err error, took time.Duration) error {
	if err != nil {
		view.Error(a.streams.Err, err)
	}
	answer(a, result)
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

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) solveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "solve TASK",
		Short: "Have an agent write a Python script for a task, and mend it until it runs",
		Long: `Have an agent write a Python script for a task, and mend it until it runs.

Each try runs in a hardened sandbox. What the script prints goes to stdout, and the
images that it leaves in /tmp are saved. No repository is needed. A TASK of - is read
from stdin.

Exit codes: 0 solved, 1 not solved, 2 refused, 130 and 143 stopped.`,
		Example: `  sandcastle solve "Print the first 20 primes"
  sandcastle solve "Plot a damped sine wave" --out charts`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one task, in quotes")
			}
			return nil
		},
	}
	var given core.SolveOptions
	set := command.Flags()
	out := set.String("out", "", "save images in `DIR` (default the current one, or with --json none)")
	maxRetries := set.Int("max-retries", 0, "try up to `N` times more (default MAX_RETRIES, or 3)")
	set.Var(lengthValue{length: &given.SandboxTimeout}, "sandbox-timeout", "time for each run of a script (default SANDBOX_TIMEOUT, or 30s)")
	set.StringVar(&given.SandboxImage, "sandbox-image", "", "the script's `IMAGE` in a container (default SANDBOX_IMAGE, or python:3.12-slim)")
	_ = command.MarkFlagDirname("out") // The flag exists.
	flags := takeFlagsFor(set, toSolve)
	flags.reword(map[string]string{
		"agent":        "the agent's `NAME`, such as codex (default builtin)",
		"network-mode": "`MODE`: open, public, allow or none (default public)",
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		a.recoverDead(command.Context())
		options, err := a.solveOptions(flags, args[0])
		if err != nil {
			return err
		}
		if options.SandboxTimeout, options.SandboxImage = given.SandboxTimeout, given.SandboxImage; set.Changed("max-retries") {
			options.MaxRetries = maxRetries
		}
		return a.solve(command.Context(), options, *out)
	}
	return command
}

func (a *app) solveOptions(flags runFlags, task string) (core.SolveOptions, error) {
	o, err := flags.configured(a.dir)
	if o.Trust = a.trusted; err == nil {
		err = flags.lay(&o)
	}
	if err == nil && task == "-" {
		task, err = a.readPrompt()
	}
	return o.ForSolve(task), err
}

func (a *app) solve(ctx context.Context, options core.SolveOptions, out string) error {
	if out != "" { // A folder that cannot be made is better found before the work.
		if err := os.MkdirAll(a.fromDir(out), 0o777); err != nil {
			return refuse(fmt.Errorf("--out: %w", err))
		}
	}
	options.OnStepStart = func(step core.SolveStep) { view.SolveStepStart(a.streams.Err, step) }
	options.OnStep = func(step core.SolveStep) { view.SolveStep(a.streams.Err, step) }
	options.OnNotice = a.note
	var result *core.SolveResult
	err := a.withTrust(ctx, func() (err error) {
		ctx, stop := watchSignals(ctx, func() { a.note("Stopping. Press Ctrl-C again to stop at once.") }, func(error) {})
		defer stop()
		result, err = core.Solve(ctx, options)
		return err
	})
	if !answer(a, result) && result.Success {
		view.SolveOutput(a.streams.Out, result.Output)
	}
	switch {
	case err != nil:
		return err
	case !result.Success:
		view.Unsolved(a.streams.Err, result)
		return exitError(exitFailed)
	case a.asJSON && out == "":
		return nil
	}
	return a.saveImages(a.fromDir(out), result.Files)
}

func unsolved(err error) *core.SolveResult {
	return &core.SolveResult{Error: err.Error(), Trace: []core.SolveStep{}, Files: []core.SolveFile{}}
}

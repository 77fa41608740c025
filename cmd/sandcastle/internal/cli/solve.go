package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

// solveRunFlags are those of a run that apply.
var solveRunFlags = strings.Fields("agent model agent-opt sandbox sandbox-opt network-mode allow-host key-broker env secret profile retries idle-timeout trust")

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
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one task, in quotes")
			}
			return nil
		},
	}
	set, timeout := command.Flags(), new(time.Duration)
	set.SortFlags = false
	out := set.String("out", "", "save images in `DIR` (default the current one, or with --json none)")
	asJSON := set.Bool("json", false, "print the result as one JSON object")
	maxRetries := set.Int("max-retries", 0, "try up to `N` times more (default MAX_RETRIES, or 3)")
	set.Var((*timeoutValue)(timeout), "sandbox-timeout", "time for each run of a script (default SANDBOX_TIMEOUT, or 30s)")
	image := set.String("sandbox-image", "", "the script's `IMAGE` in a container (default SANDBOX_IMAGE, or python:3.12-slim)")
	_ = command.MarkFlagDirname("out") // The flag exists.

	flags, run := &runFlags{job: true}, &cobra.Command{}
	flags.register(a, run)
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(solveRunFlags, flag.Name) {
			set.AddFlag(flag)
		}
	})
	set.Lookup("agent").Usage = "the agent's `NAME`, such as codex (default builtin)"
	set.Lookup("network-mode").Usage = "`MODE`: open, public, allow or none (default public)"

	solve := func(ctx context.Context, task string) (*core.SolveResult, error) {
		options, err := a.solveOptions(flags, set, task)
		if err != nil {
			return unsolved(err), err
		}
		if options.SandboxTimeout, options.SandboxImage = *timeout, *image; set.Changed("max-retries") {
			options.MaxRetries = maxRetries
		}
		if *out != "" { // A folder that cannot be made is better found before the work.
			if err := os.MkdirAll(a.fromDir(*out), 0o777); err != nil {
				return unsolved(err), refuse(fmt.Errorf("--out: %w", err))
			}
		}
		return a.solve(ctx, options)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		result, err := solve(command.Context(), args[0])
		if *asJSON {
			printJSON(a, result)
		} else if result.Success {
			view.SolveOutput(a.streams.Out, result.Output)
		}
		switch {
		case err != nil:
			return err
		case !result.Success:
			view.Unsolved(a.streams.Err, result)
			return exitError(exitFailed)
		case *asJSON && *out == "":
			return nil
		}
		return a.saveImages(a.fromDir(*out), result.Files)
	}
	return command
}

func (a *app) fromDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}

func (a *app) solveOptions(flags *runFlags, set *pflag.FlagSet, task string) (core.SolveOptions, error) {
	config, err := core.LoadConfig(a.dir)
	if err != nil {
		return core.SolveOptions{}, err
	}
	o, err := config.Options(flags.profile)
	if err != nil {
		return core.SolveOptions{}, err
	}
	o.Trust = trustedByEnv()
	if err = flags.lay(&o, set); err == nil && task == "-" {
		var text []byte
		text, err = io.ReadAll(io.LimitReader(a.streams.In, core.MaxPromptBytes))
		task = string(text)
	}
	return o.ForSolve(task), err
}

// solve is core's with a view, and with a question if the repository needs trust.
func (a *app) solve(ctx context.Context, options core.SolveOptions) (*core.SolveResult, error) {
	errs := a.streams.Err
	options.OnStepStart = func(step core.SolveStep) { view.SolveStepStart(errs, step) }
	options.OnStep = func(step core.SolveStep) { view.SolveStep(errs, step) }
	options.OnNotice = func(text string) { view.Notice(errs, text) }
	solving, stop := watchSignals(ctx, func() { view.Notice(errs, "Stopping. Press Ctrl-C again to stop at once.") }, func(error) {})
	result, err := core.Solve(solving, options)
	stop()
	if untrusted, ok := errors.AsType[*core.UntrustedError](err); ok && a.streams.CanAsk() {
		if err := a.askTrust(ctx, untrusted.Powers); err != nil {
			return unsolved(err), err
		}
		return a.solve(ctx, options)
	}
	return result, err
}

func unsolved(err error) *core.SolveResult {
	return &core.SolveResult{Error: err.Error(), Trace: []core.SolveStep{}, Files: []core.SolveFile{}}
}

func (a *app) saveImages(dir string, images []core.SolveFile) error {
	for _, image := range images {
		file, err := createNew(dir, image.Name)
		if err == nil {
			_, err = file.Write(image.Content)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return fmt.Errorf("saving an image: %w; choose another folder with --out", err)
		}
		view.Notice(a.streams.Err, "saved "+file.Name())
	}
	return nil
}

// createNew numbers a name that is taken: a script chose it, and must replace no file of the user's.
func createNew(dir, name string) (*os.File, error) {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

// Package cli is the sandcastle command: flags in, a call to core, rendering out.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

// The exit codes. A signal gives 128 plus its number.
const (
	exitDone     = 0
	exitFailed   = 1
	exitRefused  = 2
	exitUnmerged = 3
)

// app is what all commands share.
type app struct {
	streams view.Streams
	dir     string
	// started is set once the command line has been understood.
	started bool
	// failures print, as JSON, a command line that was not.
	failures map[*cobra.Command]func(error)
}

// exitError ends the program with a code, when all there is to say has been said.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	a := &app{streams: view.Standard()}
	root := a.rootCommand()
	a.addImageCommands(root, args)
	groupCommands(root)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(context.Background())
	if code, said := errors.AsType[exitError](err); said || err == nil {
		return int(code)
	}
	if !a.started {
		err = refuse(fmt.Errorf("%w\nSee `%s --help`.", err, command.CommandPath())) //nolint:revive,staticcheck // It ends in a sentence.
		if command.Flags().Lookup("json") != nil && slices.ContainsFunc(args, func(arg string) bool { return arg == "--json" || arg == "--json=true" }) {
			a.printFailure(command, err)
		}
	}
	a.printError(err)
	return exitCode(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sandcastle",
		Short: "Leave coding agents alone with a repository, and come back to merged commits",
		Example: `  sandcastle init
  sandcastle run --check "make test" --prompt "Fix the failing test, and commit."
  sandcastle work --jobs 4 --until 07:00 --max-cost 20
  sandcastle report`,
		Version:          version.Sandcastle(),
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.SetVersionTemplate("sandcastle {{.Version}}\n")
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", ".", "work as if started in `DIR`")
	_ = root.MarkPersistentFlagDirname("directory") // The flag exists.
	a.failures = map[*cobra.Command]func(error){}
	root.AddCommand(a.initCommand(), a.doctorCommand(), a.trustCommand(), a.pluginCommand(), a.versionCommand())
	root.AddCommand(a.psCommand(), a.showCommand(), a.logsCommand(), a.diffCommand(), a.stopCommand(), a.discardCommand(), a.gcCommand())
	root.AddCommand(a.sandboxCommand(), a.serveCommand(), a.mcpCommand())
	root.AddCommand(failingAs(a, unstarted, a.runCommand(), a.resumeCommand(), a.mergeCommand(), a.interactiveCommand(), a.shellCommand())...)
	root.AddCommand(failingAs(a, unstartedWork, a.workCommand(), a.retryCommand())...)
	root.AddCommand(failingAs(a, unlisted, a.tasksCommand(), a.reportCommand())...)
	root.AddCommand(failingAs(a, unsolved, a.solveCommand())...)
	root.AddCommand(failingAs(a, unstartedPipeline, a.pipelineCommand())...)
	root.AddCommand(failingAs(a, unvalidated, a.validateCommand())...)
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Sandcastle's version",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(a.streams.Out, "sandcastle", version.Sandcastle())
			a.recoverDead(command.Context())
		},
	}
}

// recoverDead saves the work of runs that died, which every command does.
func (a *app) recoverDead(ctx context.Context) {
	results, err := core.Recover(ctx, a.dir)
	for _, result := range results {
		a.printWarnings(result.Warnings...)
	}
	if err != nil && exitCode(err) != exitRefused {
		a.printWarnings(err.Error())
	}
}

func (a *app) printWarnings(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.streams.Err, a.streams.Err.Paint(view.Yellow, "warning:"), printable.String(warning))
	}
}

func (a *app) printError(err error) {
	fmt.Fprintln(a.streams.Err, a.streams.Err.Paint(view.Red, "error:"), printable.String(err.Error()))
}

func printJSON[T any](a *app, value T) {
	encoder := json.NewEncoder(a.streams.Out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		a.printError(err)
	}
}

func refuse(err error) error { return &core.RefusedError{Err: err} }

func exitCode(err error) int {
	if stopped, ok := errors.AsType[signalError](err); ok {
		return stopped.exitCode()
	}
	if errors.Is(err, core.ErrStopped) {
		return signalError(syscall.SIGTERM).exitCode()
	}
	if _, refused := errors.AsType[*core.RefusedError](err); refused {
		return exitRefused
	}
	if err != nil {
		return exitFailed
	}
	return exitDone
}

func trustedByEnv() bool {
	return slices.Contains([]string{"1", "true"}, os.Getenv("SANDCASTLE_TRUST"))
}

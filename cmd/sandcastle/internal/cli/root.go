// Package cli is the sandcastle command: flags in, a call to core, rendering out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

// app is what all commands share.
type app struct {
	streams view.Streams
	dir     string
	// understood is set once the command line is, and with it what --json and --trust say.
	understood, asJSON, trusted bool
	// answered is set once something has been printed as JSON.
	answered atomic.Bool
	// failures answer with an error, for the commands that have a shape of their own for it.
	failures map[*cobra.Command]func(error)
}

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	return (&app{streams: view.Standard()}).main(args)
}

// Commands returns every command that the help lists, to be described and not run.
func Commands() *cobra.Command { return new(app).rootCommand(nil) }

func (a *app) main(args []string) int {
	command, err := a.execute(args)
	if code, said := errors.AsType[exitError](err); said || err == nil {
		return int(code)
	}
	if !a.understood {
		err = refuse(fmt.Errorf("%w\nSee `%s --help`.", err, command.CommandPath())) //nolint:revive,staticcheck // It ends in a sentence.
		a.asJSON = command.Flags().Lookup("json") != nil && (slices.Contains(args, "--json") || slices.Contains(args, "--json=true"))
	}
	a.answerFailure(command, err)
	view.Error(a.streams.Err, err)
	return exitCode(err)
}

func (a *app) execute(args []string) (*cobra.Command, error) {
	root := a.rootCommand(args)
	if isCompletion(args) {
		a.completeFlags(root)
	} else if group, err := checkCommand(root, args); err != nil {
		return group, err
	}
	root.SetArgs(args)
	return root.ExecuteContextC(context.Background())
}

func (a *app) rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:   "sandcastle",
		Short: "Leave coding agents alone with a repository, and come back to merged commits",
		Example: `  sandcastle init
  sandcastle run --check "make test" --prompt "Fix the failing test, and commit."
  sandcastle work --jobs 4 --until 07:00 --max-cost 20
  sandcastle report`,
		Version:           version.Sandcastle(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: a.readSharedFlags,
	}
	root.SetVersionTemplate("sandcastle {{.Version}}\n")
	root.Flags().Bool("version", false, "print Sandcastle's version") // Cobra's own would take -v.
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
	root.AddCommand(a.imageCommand("docker"), a.imageCommand("podman"), a.imageCommand("apple"))
	groupCommands(root)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	if provider := otherImageProvider(root, args); provider != "" {
		root.AddCommand(a.imageCommand(provider))
	}
	holdToUsage(root)
	return root
}

// readSharedFlags settles what is the same for every command.
func (a *app) readSharedFlags(command *cobra.Command, _ []string) error {
	set := command.Flags()
	a.understood, a.asJSON = true, textOf(set, "json") == "true"
	if a.trusted = slices.Contains([]string{"1", "true"}, os.Getenv("SANDCASTLE_TRUST")); set.Changed("trust") {
		a.trusted = textOf(set, "trust") == "true"
	}
	if err := checkNotEmpty(set); err != nil {
		return refuse(err)
	}
	if set.Changed("directory") && !files.Exists(a.dir+"/") {
		return refuse(fmt.Errorf("there is no folder %s to work in: give -C one that exists", a.dir))
	}
	return nil
}

// fromDir returns a path that the user gave, as seen from the folder to work in.
func (a *app) fromDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "version",
		Short: "Print Sandcastle's version",
		Run: func(command *cobra.Command, _ []string) {
			if !answer(a, map[string]string{"version": version.Sandcastle()}) {
				fmt.Fprintln(a.streams.Out, "sandcastle", version.Sandcastle())
			}
			a.recoverDead(command.Context())
		},
	}
	takeFlags(command.Flags(), "json")
	return command
}

// recoverDead saves the work of runs that died, which every command does.
func (a *app) recoverDead(ctx context.Context) {
	results, err := core.Recover(ctx, a.dir)
	for _, result := range results {
		a.warn(result.Warnings...)
	}
	if err != nil && exitCode(err) != exitRefused {
		a.warn(err.Error())
	}
}

// warn and note may be called from any goroutine.
func (a *app) warn(warnings ...string) { view.Warnings(a.streams.Err, warnings...) }
func (a *app) note(text string)        { view.Notice(a.streams.Err, text) }

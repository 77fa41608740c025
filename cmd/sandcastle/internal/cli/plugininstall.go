package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/plugininstall"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

func (a *app) installer() plugininstall.Installer {
	return plugininstall.Installer{Dir: a.dir, Notify: a.note, Warn: func(text string) { a.warn(text) }}
}

type installation struct {
	Installed []plugininstall.Installed `json:"installed"`
	// Missing is what the lock file still wants.
	Missing []plugininstall.Wanted `json:"missing,omitempty"`
	failure
}

func (a *app) pluginInstall() *cobra.Command {
	var request plugininstall.Request
	var yes bool
	command := pluginVerb(a, &cobra.Command{
		Use:   "install [SOURCE]",
		Short: "Install a plugin, or those that this project pins",
		Long: `Install a plugin, or those that this project pins.

SOURCE is a program, a .tar.gz, .tar or .zip, an https URL of one of those, or a Go
package. A plugin runs on your machine with all your rights, so install only what
you trust. With no SOURCE this shows what .sandcastle/plugins.lock wants, and asks.`,
		Example: `  sandcastle plugin install ./sandcastle-plugin-mine
  sandcastle plugin install --pin example.com/sandcastle-plugin-acme@v1.2.0
  sandcastle plugin install --sha256 9f86d0… https://example.com/acme_linux_amd64.tar.gz`,
		ValidArgsFunction: completeFiles,
	}, func(ctx context.Context, args []string) (*installation, error) {
		if len(args) == 0 {
			if request != (plugininstall.Request{}) {
				return nil, refuse(errors.New("--name, --sha256, --pin and --platform need a SOURCE"))
			}
			return a.installPinned(ctx, yes)
		}
		ctx, stop := untilSignal(ctx)
		defer stop()
		request.Source = args[0]
		installed, err := a.installer().Install(ctx, request)
		if err != nil {
			return nil, err
		}
		return &installation{Installed: []plugininstall.Installed{installed}}, nil
	}, a.showInstallation)
	flags := command.Flags()
	flags.StringVar(&request.SHA256, "sha256", "", "the `CHECKSUM` that the file must have; a URL needs it")
	flags.StringVar(&request.Name, "name", "", "the plugin's `NAME`, if its file or package does not say")
	flags.BoolVar(&request.Pin, "pin", false, "pin it in this project's .sandcastle/plugins.lock")
	flags.StringVar(&request.Platform, "platform", "", "pin for `PLATFORM`, such as darwin-arm64, or any (default this one)")
	flags.BoolVarP(&yes, "yes", "y", false, "install what is pinned without being asked")
	return command
}

func (a *app) installPinned(ctx context.Context, agreed bool) (*installation, error) {
	installer := a.installer()
	missing, err := installer.Missing()
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 {
		fmt.Fprintln(a.streams.Err, "This project pins plugins, which would run on your machine with all your rights:")
		for _, w := range missing {
			// The version comes last, and short: the lock file could make it look like a source.
			fmt.Fprintf(a.streams.Err, "  - %s from %+q (version %+.40q)\n", w.Name, w.Source, w.Version)
		}
		if !agreed && (!a.streams.CanAsk() || !a.streams.Confirm("Install them?")) {
			err = refuse(errors.New("nothing was installed: to agree without being asked, pass --yes"))
		}
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	result := &installation{Installed: []plugininstall.Installed{}, Missing: missing}
	for err == nil && len(result.Missing) > 0 {
		var installed plugininstall.Installed
		if installed, err = installer.Supply(ctx, result.Missing[0]); err == nil {
			result.Installed, result.Missing = append(result.Installed, installed), result.Missing[1:]
		}
	}
	result.failure = failureOf(err)
	return result, err
}

func (a *app) showInstallation(result *installation) {
	if len(result.Installed)+len(result.Missing) == 0 {
		fmt.Fprintln(a.streams.Out, "All the pinned plugins are installed.")
	}
	for _, p := range result.Installed {
		name := printable.Line(strings.TrimSpace(p.Name+" "+p.Version), 200)
		if p.Path != "" {
			fmt.Fprintln(a.streams.Out, "Installed", name)
		}
		if p.PinnedFor != "" {
			fmt.Fprintf(a.streams.Out, "Pinned %s (platform %s): commit .sandcastle/plugins.lock\n", name, p.PinnedFor)
		}
	}
}

func (a *app) pluginRemove() *cobra.Command {
	var unpin bool
	command := &cobra.Command{
		Use: "remove NAME...", Aliases: []string{"rm"}, SuggestFor: []string{"uninstall"},
		Short: "Remove plugins, with every version and file of theirs",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return pluginstore.Names(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, names []string) error {
			a.recoverDead(command.Context())
			return a.removeEach(names, func(name string) error { return a.installer().Remove(command.Context(), name, unpin) })
		},
	}
	command.Flags().BoolVar(&unpin, "unpin", false, "take them out of this project's .sandcastle/plugins.lock too")
	takeFlags(command.Flags(), "json")
	return command
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/plugininfo"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

func (a *app) pluginCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plugin",
		Short: "Install, look at, test and write plugins",
		Example: `  sandcastle plugin install --pin example.com/sandcastle-plugin-acme@v1.2.0
  sandcastle plugin info docker
  sandcastle plugin new agent mine`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.pluginList(), a.pluginInfo(), a.pluginInstall(), a.pluginRemove(), a.pluginTest(), a.pluginNew())
	return command
}

// pluginVerb gives a command --json, under which it prints one object whatever
// happens: the result of do, or else the error. Otherwise show prints the result.
func pluginVerb[T any](a *app, command *cobra.Command, do func(context.Context, []string) (*T, error), show func(*T)) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print the result as one JSON object")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		a.recoverDead(command.Context())
		var result *T
		if files.Exists(a.dir + "/") {
			result, err = do(command.Context(), args)
		} else {
			err = refuse(fmt.Errorf("there is no folder %s to work in", a.dir))
		}
		switch {
		case *asJSON && result == nil:
			printJSON(a, failureOf(err))
		case *asJSON:
			printJSON(a, result)
		case result != nil:
			show(result)
		}
		return err
	}
	return command
}

// untilSignal returns a context that Ctrl-C ends.
func untilSignal(ctx context.Context) (context.Context, func()) {
	return watchSignals(ctx, func() {}, func(error) {})
}

func (a *app) pluginList() *cobra.Command {
	type list struct {
		Plugins []plugininfo.Plugin `json:"plugins"`
		// Elsewhere names those that are installed only for other projects.
		Elsewhere []string `json:"elsewhere,omitempty"`
	}
	return pluginVerb(a, &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the plugins that are used here, and their providers",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, _ []string) (*list, error) {
		place := pluginhost.PlaceOf(a.dir)
		if _, err := place.Locator(); err != nil {
			return nil, err
		}
		all := &list{Plugins: []plugininfo.Plugin{}, Elsewhere: pluginstore.Names()}
		for _, plugin := range pluginhost.Survey(ctx, place) {
			all.Plugins = append(all.Plugins, plugininfo.Brief(plugin))
			all.Elsewhere = slices.DeleteFunc(all.Elsewhere, func(name string) bool { return name == plugin.Name })
			plugin.Close()
		}
		return all, nil
	}, func(all *list) {
		view.Plugins(a.streams.Out, all.Plugins)
		if len(all.Elsewhere) > 0 {
			view.Notice(a.streams.Err, "installed only for other projects: "+strings.Join(all.Elsewhere, ", "))
		}
		for _, plugin := range all.Plugins {
			if plugin.Error != "" {
				a.printWarnings(plugin.Error)
			}
		}
	})
}

func (a *app) pluginInfo() *cobra.Command {
	return pluginVerb(a, &cobra.Command{
		Use: "info NAME", Short: "Show the options and capabilities of a plugin's providers",
		Long: "Show the options and capabilities of a plugin's providers.\n\n" + pluginNameHelp,
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePlugins,
	}, func(ctx context.Context, args []string) (*plugininfo.Plugin, error) {
		plugin, err := a.findPlugin(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return new(plugininfo.Full(plugin)), nil
	}, func(plugin *plugininfo.Plugin) { view.Plugin(a.streams.Out, *plugin) })
}

const pluginNameHelp = "NAME is an installed plugin, one of its providers, or the path of a plugin's\nprogram, with a slash in it."

// findPlugin has the plugin that a user means describe itself. If they name a provider,
// it has only that. The providers are closed already.
func (a *app) findPlugin(ctx context.Context, name string) (pluginhost.Plugin, error) {
	place := pluginhost.PlaceOf(a.dir)
	if strings.Contains(name, "/") {
		path := a.absolute(name)
		if !files.IsProgram(path) {
			return pluginhost.Plugin{}, refuse(fmt.Errorf("%s is not a file that can be run: give the plugin's program, or install it and give its name", path))
		}
		plugin := pluginhost.Probe(ctx, pluginhost.Location{Name: strings.TrimPrefix(filepath.Base(path), pluginstore.Prefix), Path: path}, place)
		plugin.Close()
		return plugin, plugin.Err
	}
	locator, err := place.Locator()
	if err != nil {
		return pluginhost.Plugin{}, err
	}
	if plugin := locator.Start(ctx, name); plugin.Path != "" || plugin.Err != nil {
		plugin.Close()
		return plugin, plugin.Err
	}
	known := locator.Names()
	plugins := pluginhost.Survey(ctx, place)
	for _, plugin := range plugins {
		plugin.Close()
	}
	for _, plugin := range plugins {
		for _, provider := range plugin.Providers {
			if known = append(known, provider.Name()); provider.Name() == name {
				plugin.Providers = []*pluginhost.Provider{provider}
				return plugin, nil
			}
		}
		err = errors.Join(err, plugin.Err)
	}
	hint := suggest.Hint(name, known)
	if files.IsProgram(a.absolute(name)) {
		hint = "for the file, write ./" + name
	}
	return pluginhost.Plugin{}, errors.Join(refuse(fmt.Errorf("no plugin or provider is called %.100q: %s", name, hint)), err)
}

// absolute returns a path that the user gave, as seen from the folder to work in.
func (a *app) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	dir, _ := filepath.Abs(a.dir) // Without a current folder, nothing is found there.
	return filepath.Join(dir, path)
}

func (a *app) completePlugins(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	locator, err := pluginhost.PlaceOf(a.dir).Locator()
	if err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return locator.Names(), cobra.ShellCompDirectiveDefault
}

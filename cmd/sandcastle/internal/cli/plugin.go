package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/plugininfo"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
)

func (a *app) pluginCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plugin",
		Short: "Install, look at, test and write plugins",
		Example: `  sandcastle plugin install --pin example.com/sandcastle-plugin-acme@v1.2.0
  sandcastle plugin info docker
  sandcastle plugin new agent mine`,
	}
	command.AddCommand(a.pluginList(), a.pluginInfo(), a.pluginInstall(), a.pluginRemove(), a.pluginTest(), a.pluginNew())
	return command
}

// pluginVerb has do's result printed, if there is one: as JSON, or else by show.
func pluginVerb[T any](a *app, command *cobra.Command, do func(context.Context, []string) (*T, error), show func(*T)) *cobra.Command {
	takeFlags(command.Flags(), "json")
	command.RunE = func(command *cobra.Command, args []string) error {
		a.recoverDead(command.Context())
		result, err := do(command.Context(), args)
		if result != nil && !answer(a, result) {
			show(result)
		}
		return err
	}
	return command
}

func (a *app) pluginList() *cobra.Command {
	type list struct {
		Plugins []plugininfo.Plugin `json:"plugins"`
		// Elsewhere names those that are installed only for other projects.
		Elsewhere []string `json:"elsewhere,omitempty"`
	}
	return pluginVerb(a, &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the plugins that are used here, and their providers",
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
			a.note("installed only for other projects: " + strings.Join(all.Elsewhere, ", "))
		}
		for _, plugin := range all.Plugins {
			if plugin.Error != "" {
				a.warn(plugin.Error)
			}
		}
	})
}

func (a *app) pluginInfo() *cobra.Command {
	return pluginVerb(a, &cobra.Command{
		Use: "info NAME", Short: "Show the options and capabilities of a plugin's providers",
		Long:              "Show the options and capabilities of a plugin's providers.\n\n" + pluginNameHelp,
		ValidArgsFunction: a.completePlugins,
	}, func(ctx context.Context, args []string) (*plugininfo.Plugin, error) {
		plugin, err := plugininfo.Find(ctx, a.dir, args[0])
		if err != nil {
			return nil, err
		}
		return new(plugininfo.Full(plugin)), nil
	}, func(plugin *plugininfo.Plugin) { view.Plugin(a.streams.Out, *plugin) })
}

const pluginNameHelp = "NAME is an installed plugin, one of its providers, or the path of a plugin's\nprogram, with a slash in it."

func (a *app) completePlugins(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	locator, err := pluginhost.PlaceOf(a.dir).Locator()
	if err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return locator.Names(), cobra.ShellCompDirectiveDefault
}

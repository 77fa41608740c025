package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) completeRunFlags(command *cobra.Command) {
	for name, choices := range map[string]func() []string{
		"strategy": func() []string {
			return []string{string(core.StrategyHead), string(core.StrategyMergeToHead), string(core.StrategyBranch)}
		},
		"network-mode": func() []string {
			return []string{string(core.NetworkOpen), string(core.NetworkPublic), string(core.NetworkAllow), string(core.NetworkNone)}
		},
		"agent": func() []string {
			installed, _ := core.InstalledProviders(context.Background(), a.dir)
			return installed.Agents
		},
		"sandbox": func() []string {
			installed, _ := core.InstalledProviders(context.Background(), a.dir)
			return installed.Sandboxes
		},
		"profile": func() []string {
			if config, err := core.LoadConfig(a.dir); err == nil {
				return config.Profiles()
			}
			return nil
		},
	} {
		// This fails only for a flag that does not exist.
		_ = command.RegisterFlagCompletionFunc(name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return choices(), cobra.ShellCompDirectiveNoFileComp
		})
	}
}

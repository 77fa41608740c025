package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/scaffold"
	"github.com/sandcastle-go/sandcastle/core"
)

func isCompletion(args []string) bool {
	return len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd)
}

// completeFlags offers the same values for flags of one name, in every command.
func (a *app) completeFlags(command *cobra.Command) {
	agents := func() []string {
		installed, _ := core.InstalledProviders(context.Background(), a.dir)
		return installed.Agents
	}
	for name, choices := range map[string]func() []string{
		"strategy": func() []string {
			return []string{string(core.StrategyHead), string(core.StrategyMergeToHead), string(core.StrategyBranch)}
		},
		"network-mode": func() []string {
			return []string{string(core.NetworkOpen), string(core.NetworkPublic), string(core.NetworkAllow), string(core.NetworkNone)}
		},
		"template":     func() []string { return scaffold.Names(scaffold.Templates) },
		"lang":         func() []string { return scaffold.Names(scaffold.Languages) },
		"tracker":      func() []string { return scaffold.Names(scaffold.Trackers) },
		"agent":        agents,
		"review-agent": agents,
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
		// This fails only for a flag that the command lacks, or inherits.
		_ = command.RegisterFlagCompletionFunc(name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return choices(), cobra.ShellCompDirectiveNoFileComp
		})
	}
	for _, child := range command.Commands() {
		a.completeFlags(child)
	}
}

func completeFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func completeScripts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"star"}, cobra.ShellCompDirectiveFilterFileExt
}

package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) mergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge BRANCH",
		Short: "Merge a branch through the queue and the check that runs go through",
		Long: `Merge a branch through the queue and the check that runs go through.

The check, like the sandbox and its hooks, comes from .sandcastle/config.toml unless a
flag gives it. A conflict never reaches your files.

Exit codes: 0 merged, 1 failed, 2 refused, 3 not merged, 130 and 143 stopped.`,
		Example: `  sandcastle merge fix-login --check "npm test"
  sandcastle merge fix-login --into release --resolve`,
	}
	set := command.Flags()
	allowProtected := set.Bool("allow-protected", false, "merge what was held for a person to look at")
	return a.entryCommand(toMerge, func(ctx context.Context, o core.RunOptions) (*core.Result, error) {
		options := o.ForMerge(set.Arg(0))
		options.AllowProtected = *allowProtected
		if *allowProtected && !set.Changed("resolve") && !set.Changed("check-retries") {
			options.Resolve, options.CheckRetries = false, 0
		}
		return core.Merge(ctx, options)
	}, command)
}

// mergeFlags picks from a command's flags those that a later merge of its commits needs too.
func mergeFlags(set *pflag.FlagSet, o core.RunOptions) view.MergeFlags {
	flags := view.MergeFlags{Into: o.Into, Checked: o.Check != ""}
	set.Visit(func(flag *pflag.Flag) {
		name, value := "--"+flag.Name, flag.Value.String()
		switch flag.Name {
		case "check":
			flags.Check = value
		case "allow-protected":
			flags.Approved = value == "true"
		case "no-check":
			if value == "true" {
				flags.Always = append(flags.Always, name)
			}
		case "profile":
			flags.Always = append(flags.Always, name, value)
		case "agent", "model", "sandbox", "network-mode", "check-timeout", "hook-timeout":
			flags.SetUp = append(flags.SetUp, name, value)
		case "allow-host":
			for _, host := range listOf(set, flag.Name) {
				flags.SetUp = append(flags.SetUp, name, host)
			}
		case "key-broker":
			flags.SetUp = append(flags.SetUp, name+"="+value)
		case "copy":
			for _, path := range o.Copy {
				flags.SetUp = append(flags.SetUp, name, path)
			}
		case "agent-opt", "sandbox-opt", "env", "secret", "trust":
			flags.Unshown = append(flags.Unshown, name)
		}
	})
	return flags
}

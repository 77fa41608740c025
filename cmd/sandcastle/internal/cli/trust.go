package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

func (a *app) trustCommand() *cobra.Command {
	var yes, revoke bool
	command := &cobra.Command{
		Use:   "trust [SCRIPT]",
		Short: "Agree to what this repository's config does on the host",
		Long: `Agree to what this repository's config does on the host.

Host hooks, mounts, host variables, endpoints and pipeline scripts in .sandcastle reach
outside the sandbox, so a run is refused until you have agreed to them, and again when
they change. On a terminal this shows them and asks; otherwise it shows them and agrees.

With a SCRIPT, that one and what it loads take the place of the scripts in .sandcastle.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScripts,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			a.recoverDead(ctx)
			if !revoke {
				return a.trust(ctx, args, yes || !a.streams.CanAsk())
			}
			if err := core.Distrust(ctx, a.dir); err != nil {
				return err
			}
			fmt.Fprintln(a.streams.Out, "This repository's config is no longer trusted.")
			return nil
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "agree without being asked")
	command.Flags().BoolVar(&revoke, "revoke", false, "take back all that you have agreed to here")
	return command
}

func (a *app) trust(ctx context.Context, args []string, agreed bool) error {
	config, err := core.LoadConfig(a.dir)
	if err != nil {
		return err
	}
	scripts := pipeline.AllScripts(config)
	if len(args) > 0 {
		script, err := pipeline.Load(config, a.scriptPath(args))
		if err != nil {
			return err
		}
		scripts = script.Scripts()
	}
	powers, err := config.Powers(ctx, scripts...)
	switch {
	case err != nil:
		return err
	case len(powers) == 0:
		fmt.Fprintln(a.streams.Out, "Nothing here needs any more trust.")
		return nil
	case !agreed:
		return a.askTrust(ctx, powers)
	}
	if err := core.Trust(ctx, a.dir, powers); err != nil {
		return err
	}
	fmt.Fprint(a.streams.Out, "This repository's config may now:\n", bullets(powers))
	return nil
}

func (a *app) askTrust(ctx context.Context, powers []string) error {
	if !a.streams.Confirm("This repository's config wants to:\n" + bullets(powers) + "Do you agree?") {
		return refuse(errors.New("the config is not trusted, so nothing was done"))
	}
	return core.Trust(ctx, a.dir, powers)
}

func bullets(items []string) (text string) {
	for _, item := range items {
		text += "  - " + printable.String(item) + "\n"
	}
	return text
}

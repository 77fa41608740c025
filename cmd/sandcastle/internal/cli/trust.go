package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

func (a *app) trustCommand() *cobra.Command {
	var yes, revoke bool
	command := &cobra.Command{
		Use:   "trust [FILE]",
		Short: "Agree to what this repository's config does on the host",
		Long: `Agree to what this repository's config does on the host.

Host hooks, mounts, host variables, endpoints and pipeline scripts in .sandcastle reach
outside the sandbox, so a run is refused until you have agreed to them, and again when
they change. On a terminal this shows them and asks; otherwise it shows them and agrees.

With a FILE, that script and what it loads take the place of the scripts in .sandcastle.`,
		ValidArgsFunction: completeScripts,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			a.recoverDead(ctx)
			if !revoke {
				return a.trust(ctx, args, yes || !a.streams.CanAsk())
			}
			if len(args) > 0 {
				return refuse(errors.New("--revoke takes back all that you have agreed to here, and not one script: leave FILE out"))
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
		return a.askTrust(ctx, a.dir, powers)
	}
	if err := core.Trust(ctx, a.dir, powers); err != nil {
		return err
	}
	fmt.Fprint(a.streams.Out, "This repository's config may now:\n", bullets(powers))
	return nil
}

// withTrust calls do, and again each time that the user agrees to what it was refused for.
func (a *app) withTrust(ctx context.Context, do func() error) error {
	for {
		err := do()
		untrusted, ok := errors.AsType[*core.UntrustedError](err)
		if !ok || !a.streams.CanAsk() {
			return err
		}
		// It need not be the config of this folder: a detached sandbox keeps the one that it was made with.
		if err := a.askTrust(ctx, filepath.Dir(untrusted.Folder), untrusted.Powers); err != nil {
			return err
		}
	}
}

// attempt is withTrust for a call that a signal ends. The question is asked with none caught.
func (a *app) attempt(ctx context.Context, do func(context.Context) error) error {
	return a.withTrust(ctx, func() error {
		ctx, stop := untilSignal(ctx)
		defer stop()
		return do(ctx)
	})
}

// demandTrust settles beforehand what a long job may need, since nobody may be there to ask later.
func (a *app) demandTrust(ctx context.Context, config *core.Config, powers []string) error {
	switch {
	case len(powers) == 0:
		return nil
	case a.streams.CanAsk():
		return a.askTrust(ctx, a.dir, powers)
	}
	return refuse(&core.UntrustedError{Folder: config.Folder(), Powers: powers})
}

func (a *app) askTrust(ctx context.Context, dir string, powers []string) error {
	if !a.streams.Confirm("This repository's config wants to:\n" + bullets(powers) + "Do you agree?") {
		return refuse(errors.New("the config is not trusted, so nothing was done"))
	}
	return core.Trust(ctx, dir, powers)
}

func bullets(items []string) (text string) {
	for _, item := range items {
		text += "  - " + printable.String(item) + "\n"
	}
	return text
}

package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/core"
)

// addImageCommands gives `sandcastle PROVIDER build-image` to any provider that the
// command line names, without starting a plugin to find out. Three are listed in the help.
func (a *app) addImageCommands(root *cobra.Command, args []string) {
	root.AddCommand(a.imageCommand("docker"), a.imageCommand("podman"), a.imageCommand("apple"))
	verb := slices.IndexFunc(args, func(arg string) bool { return arg == "build-image" || arg == "remove-image" })
	if _, _, err := root.Find(args); err != nil && verb > 0 {
		root.AddCommand(a.imageCommand(args[verb-1]))
	}
}

func (a *app) imageCommand(provider string) *cobra.Command {
	var options core.ImageOptions
	var profile string
	var sandboxOpts []string
	verb := func(use, short string, do func(context.Context) error) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
			RunE: func(command *cobra.Command, _ []string) error {
				ctx, stop := watchSignals(command.Context(), func() {}, func(error) {})
				defer stop()
				a.recoverDead(ctx)
				if err := a.configureImage(&options, provider, profile, sandboxOpts); err != nil {
					return err
				}
				return do(ctx)
			},
		}
	}
	build := verb("build-image", "Build the image from the Dockerfile or Containerfile in .sandcastle", func(ctx context.Context) error {
		image, err := core.BuildImage(ctx, options)
		if err == nil {
			fmt.Fprintln(a.streams.Out, "Built", image)
		}
		return err
	})
	build.Flags().StringVar(&options.Dockerfile, "dockerfile", "", "build `FILE` instead, with the current folder as its context")
	remove := verb("remove-image", "Remove the image", func(ctx context.Context) error {
		removal, err := core.RemoveImage(ctx, options)
		if removal.Removed {
			fmt.Fprintln(a.streams.Out, "Removed", removal.Image)
		} else if err == nil {
			fmt.Fprintln(a.streams.Out, "There is no image", removal.Image)
		}
		return err
	})

	command := &cobra.Command{
		Use: provider, Short: "Build or remove the image of the " + provider + " sandbox", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	flags := command.PersistentFlags()
	flags.StringVar(&options.ImageName, "image-name", "", "the image's `NAME` (default the config's, or sandcastle:<repository folder>)")
	flags.StringArrayVar(&sandboxOpts, "sandbox-opt", nil, "`KEY=VALUE`, an option of the sandbox; may be repeated")
	flags.StringVar(&profile, "profile", "", "the config's `PROFILE` to use")
	command.AddCommand(build, remove)
	return command
}

// configureImage gives the provider the options that a run here would give it.
func (a *app) configureImage(options *core.ImageOptions, provider, profile string, pairs []string) error {
	config, err := core.LoadConfig(a.dir)
	if err != nil {
		return err
	}
	run, err := config.Options(profile)
	if err != nil {
		return err
	}
	var more map[string]string
	if err := addPairs(&more, "sandbox-opt", pairs); err != nil {
		return refuse(err)
	}
	err = run.OverrideSandbox(core.NamedSandbox(provider, more))
	options.Dir, options.Sandbox, options.Log = a.dir, run.Sandbox, a.streams.Err
	return err
}

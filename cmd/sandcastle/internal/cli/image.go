package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// otherImageProvider is the PROVIDER of `sandcastle PROVIDER build-image`, if the help does
// not list it. No plugin is started to find out.
func otherImageProvider(root *cobra.Command, args []string) string {
	verb := slices.IndexFunc(args, func(arg string) bool { return arg == "build-image" || arg == "remove-image" })
	if verb < 0 || isCompletion(args) {
		return ""
	}
	name := firstWord(root, args[:verb])
	if slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == name }) {
		return ""
	}
	return name
}

func (a *app) imageCommand(provider string) *cobra.Command {
	command := &cobra.Command{Use: provider, Short: "Build or remove the image of the " + provider + " sandbox"}
	set := command.PersistentFlags()
	name := set.String("image-name", "", "the image's `NAME` (default the config's, or sandcastle:<repository folder>)")
	flags := takeFlags(set, "sandbox-opt", "profile", "json")
	verb := func(use, short string, do func(context.Context, core.ImageOptions) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(command.Context())
			defer stop()
			a.recoverDead(ctx)
			sandbox, err := a.sandboxAsForRun(flags, provider)
			if err != nil {
				return err
			}
			return do(ctx, core.ImageOptions{Dir: a.dir, Sandbox: sandbox, ImageName: *name, Log: a.streams.Err})
		}}
	}
	var dockerfile string
	build := verb("build-image", "Build the image from the Dockerfile or Containerfile in .sandcastle", func(ctx context.Context, options core.ImageOptions) error {
		options.Dockerfile = dockerfile
		return a.buildImage(ctx, options)
	})
	build.Flags().StringVar(&dockerfile, "dockerfile", "", "build `FILE` instead, with the current folder as its context")
	command.AddCommand(build, verb("remove-image", "Remove the image", a.removeImage))
	return command
}

// sandboxAsForRun gives a provider the options that a run here would give it.
func (a *app) sandboxAsForRun(flags runFlags, provider string) (sandbox sdk.SandboxSpec, err error) {
	run, err := flags.configured(a.dir)
	if err != nil {
		return sandbox, err
	}
	given, err := pairsOf(flags.set, "sandbox-opt")
	if err == nil {
		err = run.OverrideSandbox(core.NamedSandbox(provider, given))
	}
	return run.Sandbox, err
}

func (a *app) buildImage(ctx context.Context, options core.ImageOptions) error {
	image, err := core.BuildImage(ctx, options)
	if err == nil && !answer(a, map[string]string{"image": image}) {
		fmt.Fprintln(a.streams.Out, "Built", printable.String(image))
	}
	return err
}

func (a *app) removeImage(ctx context.Context, options core.ImageOptions) error {
	removal, err := core.RemoveImage(ctx, options)
	result := removed{Removed: []string{}, failure: failureOf(err)}
	if removal.Removed {
		result.Removed = append(result.Removed, removal.Image)
	}
	if a.showRemoved(result); err == nil && !removal.Removed {
		fmt.Fprintln(a.forPeople(), "There is no image", printable.String(removal.Image))
	}
	return err
}

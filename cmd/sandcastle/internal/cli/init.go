package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/scaffold"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

type initFlags struct {
	scaffold.Options
	model, image           string
	agentOpts, sandboxOpts []string
	build, yes             bool
}

func (a *app) initCommand() *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a .sandcastle folder that fits this project: config, prompts and a pipeline",
		Long: `Write a .sandcastle folder that fits this project: config, prompts and a pipeline.

On a terminal it asks for what no flag has said; otherwise it takes the defaults.
It overwrites nothing, and adds only what is missing.`,
		Example: `  sandcastle init
  sandcastle init --yes --template parallel-planner --tracker github
  sandcastle init --yes --agent codex --sandbox docker --build-image`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			a.recoverDead(command.Context())
			plan, err := f.plan(command.Context(), a, command.Flags().Changed("build-image"))
			if err != nil {
				return err
			}
			return a.scaffold(command.Context(), plan, f.build)
		},
	}
	set := command.Flags()
	choice := func(value *string, name, usage string, choices []scaffold.Choice) {
		names := scaffold.Names(choices)
		set.StringVar(value, name, "", usage+": "+names[0]+" (the default), "+strings.Join(names[1:], ", "))
		_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	}
	choice(&f.Template, "template", "the pipeline's `TEMPLATE`", scaffold.Templates)
	choice(&f.Language, "lang", "the pipeline's `LANGUAGE`", scaffold.Languages)
	choice(&f.Tracker, "tracker", "the `TRACKER` that has the tasks", scaffold.Trackers)
	set.StringVar(&f.Agent, "agent", "", "the agent's `NAME`, such as codex (default claude-code)")
	set.StringVar(&f.model, "model", "", "the `MODEL` that the agent uses")
	set.StringArrayVar(&f.agentOpts, "agent-opt", nil, "`KEY=VALUE`, an option of the agent; may be repeated")
	set.StringVar(&f.Sandbox, "sandbox", "", "the sandbox's `NAME`, such as docker (default the one that a run here would use)")
	set.StringArrayVar(&f.sandboxOpts, "sandbox-opt", nil, "`KEY=VALUE`, an option of the sandbox; may be repeated")
	set.StringVar(&f.image, "image-name", "", "the `NAME` of the sandbox's image (default sandcastle:<repository folder>)")
	set.BoolVar(&f.build, "build-image", false, "build the image too")
	set.BoolVarP(&f.yes, "yes", "y", false, "ask nothing, and take the defaults")
	set.SortFlags = false
	a.completeRunFlags(command)
	return command
}

func (f *initFlags) plan(ctx context.Context, a *app, buildIsSettled bool) (*scaffold.Plan, error) {
	f.Dir, f.NeedsImage = a.dir, f.build || f.image != ""
	f.AgentOptions, f.SandboxOptions = map[string]string{}, map[string]string{}
	if err := cmp.Or(addPairs(&f.AgentOptions, "agent-opt", f.agentOpts), addPairs(&f.SandboxOptions, "sandbox-opt", f.sandboxOpts)); err != nil {
		return nil, refuse(err)
	}
	if f.model != "" {
		f.AgentOptions["model"] = f.model
	}
	if f.image != "" {
		f.SandboxOptions["image"] = f.image
	}
	if f.yes || !a.streams.CanAsk() {
		return scaffold.Prepare(ctx, f.Options)
	}
	form := scaffold.NewForm(a.streams.In, a.streams.Err)
	if err := form.Complete(ctx, &f.Options); err != nil {
		return nil, err
	}
	plan, err := scaffold.Prepare(ctx, f.Options)
	if err == nil && plan.Uses.Sandbox.Images && !buildIsSettled {
		f.build = form.Confirm("Build the image now?")
	}
	fmt.Fprintln(a.streams.Err)
	return plan, err
}

func (a *app) scaffold(ctx context.Context, plan *scaffold.Plan, build bool) error {
	out := a.streams.Out
	say := func(style view.Style, label, text string) {
		fmt.Fprintln(out, out.Paint(style, fmt.Sprintf("%-7s", label)), printable.String(text))
	}
	report, err := plan.Write(ctx)
	for _, name := range report.Wrote {
		say(view.Green, "wrote", plan.Shown(name))
	}
	for _, name := range report.Left {
		say(view.Dim, "left", plan.Shown(name))
	}
	if err != nil {
		return err
	}
	if !plan.HasConfig {
		for _, command := range plan.Project.SetUp {
			say(view.Cyan, "set-up", command)
		}
	}
	say(view.Cyan, "check", cmp.Or(plan.Project.Check, "none"))
	for _, power := range report.Trusted {
		say(view.Cyan, "trusted", power)
	}
	a.printWarnings(plan.Warnings(ctx, report)...)

	if build = build && plan.Uses.Sandbox.Images; build {
		ctx, stop := watchSignals(ctx, func() {}, func(error) {})
		defer stop()
		plan.Image.Log = a.streams.Err
		var image string
		if image, err = core.BuildImage(ctx, plan.Image); err == nil {
			say(view.Green, "built", image)
		}
	}
	fmt.Fprint(out, "\nNext:\n", bullets(append(plan.Preparations(), "Run:")))
	for _, command := range plan.Commands(build && err == nil) {
		fmt.Fprintln(out, "     ", printable.String(command))
	}
	return err
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/scaffold"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

type initFlags struct {
	scaffold.Options
	image      string
	build, yes bool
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
		RunE: func(command *cobra.Command, _ []string) error {
			a.recoverDead(command.Context())
			plan, err := f.plan(command.Context(), a, command.Flags())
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
	}
	choice(&f.Template, "template", "the pipeline's `TEMPLATE`", scaffold.Templates)
	choice(&f.Language, "lang", "the pipeline's `LANGUAGE`", scaffold.Languages)
	choice(&f.Tracker, "tracker", "the `TRACKER` that has the tasks", scaffold.Trackers)
	takeFlags(set, "agent", "model", "agent-opt", "sandbox", "sandbox-opt").reword(map[string]string{
		"sandbox": "the sandbox's `NAME`, such as docker (default the one that a run here would use)",
	})
	set.StringVar(&f.image, "image-name", "", "the `NAME` of the sandbox's image (default sandcastle:<repository folder>)")
	set.BoolVar(&f.build, "build-image", false, "build the image too")
	set.BoolVarP(&f.yes, "yes", "y", false, "ask nothing, and take the defaults")
	return command
}

func (f *initFlags) plan(ctx context.Context, a *app, set *pflag.FlagSet) (_ *scaffold.Plan, err error) {
	f.Dir, f.NeedsImage = a.dir, f.build || f.image != ""
	f.Agent, f.Sandbox = textOf(set, "agent"), textOf(set, "sandbox")
	if f.AgentOptions, err = agentOptionsOf(set, ""); err != nil {
		return nil, err
	}
	if f.SandboxOptions, err = pairsOf(set, "sandbox-opt"); err != nil {
		return nil, err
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
	if err == nil && plan.Uses.Sandbox.Images && !set.Changed("build-image") {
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
	a.warn(plan.Warnings(ctx, report)...)

	if build = build && plan.Uses.Sandbox.Images; build {
		ctx, stop := untilSignal(ctx)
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

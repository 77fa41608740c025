// Package scaffold writes a .sandcastle folder that fits a project.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

const folder = ".sandcastle"

// Choice is one of the answers to a question.
type Choice struct{ Name, Summary string }

// The choices that do not depend on what is installed. The first of each is the default.
var (
	Templates = []Choice{
		{"blank", "one run of one prompt"},
		{"simple-loop", "one task after another"},
		{"sequential-reviewer", "one task after another, each reviewed before it is merged"},
		{"parallel-planner", "a planner picks tasks, and several agents do them at once"},
		{"parallel-planner-with-review", "the same, with each task reviewed"},
	}
	Languages = []Choice{
		{"starlark", "a script, which needs nothing but Sandcastle"},
		{"go", "a Go program"},
	}
	Trackers = []Choice{
		{"files", "Markdown files in .sandcastle/tasks"},
		{"github", "GitHub issues with the label sandcastle"},
		{"beads", "the issues of bd"},
		{"command", "two scripts of your own, for any other"},
	}
)

// Names lists the choices' names.
func Names(choices []Choice) (names []string) {
	for _, choice := range choices {
		names = append(names, choice.Name)
	}
	return names
}

// Options are what the user has chosen. For the rest, a config that exists or else a default decides.
type Options struct {
	Dir                          string
	Template, Language, Tracker  string
	Agent, Sandbox               string
	AgentOptions, SandboxOptions map[string]string
	// NeedsImage makes docker the default sandbox, in place of one without images.
	NeedsImage bool
}

// HasTasks reports whether the template works through a tracker's tasks.
func (o Options) HasTasks() bool { return o.Template != Templates[0].Name }

// Plan is a folder that is yet to be written, with each choice made.
type Plan struct {
	Options
	Uses    *core.RunDescription
	Project Project
	// Image says how to build the sandbox's image, once the folder is written.
	Image core.ImageOptions
	// HasConfig is set if there is one already, which stays as it is.
	HasConfig bool

	// overridden is set if the user has chosen something that only a new config could say.
	overridden bool
}

// Prepare checks the options and looks at the project. It writes nothing.
func Prepare(ctx context.Context, o Options) (*Plan, error) {
	config, err := core.LoadConfig(o.Dir)
	if err != nil {
		return nil, err
	}
	run, err := config.Options("")
	if err != nil {
		return nil, err
	}
	tasks, err := config.TaskOptions("")
	if err != nil {
		return nil, err
	}
	if tasks.Tracker.List != "" {
		tasks.Tracker.Name = "command"
	}
	p := &Plan{Options: o, overridden: o.Agent+o.Sandbox+o.Tracker != "" || len(o.AgentOptions)+len(o.SandboxOptions) > 0}
	p.Tracker = cmp.Or(p.Tracker, tasks.Tracker.Name)
	if err := cmp.Or(choose(&p.Template, "template", Templates), choose(&p.Language, "language", Languages), choose(&p.Tracker, "tracker", Trackers)); err != nil {
		return nil, err
	}
	if err := p.chooseProviders(ctx, run); err != nil {
		return nil, err
	}
	p.Project = detect(ctx, p.Uses.Root, p.Uses.Dir)
	if p.HasConfig = files.Exists(p.path("config.toml")); p.HasConfig {
		p.Project.Check = run.Check
	}
	return p, nil
}

func choose(name *string, what string, choices []Choice) error {
	if *name = cmp.Or(*name, choices[0].Name); !slices.Contains(Names(choices), *name) {
		return refusal.Errorf("unknown %s %.100q: %s", what, *name, suggest.Hint(*name, Names(choices)))
	}
	return nil
}

func (p *Plan) chooseProviders(ctx context.Context, run core.RunOptions) (err error) {
	if p.NeedsImage && p.Sandbox == "" && run.Sandbox.Name == "" {
		bare, err := core.Describe(ctx, core.RunOptions{Dir: p.Dir})
		if p.Sandbox = "docker"; err == nil && bare.Sandbox.Images {
			p.Sandbox = bare.Sandbox.Name
		}
	}
	if err := cmp.Or(run.OverrideAgent(core.NamedAgent(p.Agent, p.AgentOptions)), run.OverrideSandbox(core.NamedSandbox(p.Sandbox, p.SandboxOptions))); err != nil {
		return err
	}
	if p.Uses, err = core.Describe(ctx, run); errors.As(err, new(*core.SandboxError)) {
		return fmt.Errorf("%w\nMend one of these, or choose a sandbox with --sandbox.", err) //nolint:revive,staticcheck // It ends in a sentence.
	} else if err != nil {
		return err
	}
	if p.NeedsImage && !p.hasImage() {
		return refusal.Errorf("the sandbox %s uses no images: choose one that does, such as --sandbox docker", p.Uses.Sandbox.Name)
	}
	run.Sandbox.Name = p.Uses.Sandbox.Name
	p.Image = core.ImageOptions{Dir: p.Dir, Sandbox: run.Sandbox}
	return nil
}

// hasImage is also true of a sandbox that takes an image which is built elsewhere.
func (p *Plan) hasImage() bool { return p.Uses.Sandbox.Images || p.SandboxOptions["image"] != "" }

// needsNetworkPolicy reports whether a new config's network mode would be refused without one.
func (p *Plan) needsNetworkPolicy() bool { return p.Uses.Sandbox.Name == "kubernetes" && !p.HasConfig }

func (p *Plan) path(name string) string { return filepath.Join(p.Uses.Dir, folder, name) }

// Package copilot is the agent provider for GitHub's Copilot CLI.
package copilot

import (
	"cmp"
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	title   = "Copilot"
	program = "copilot"
	install = "npm install -g @github/copilot"

	githubToken = "COPILOT_GITHUB_TOKEN"
	providerURL = "COPILOT_PROVIDER_BASE_URL"
	providerKey = "COPILOT_PROVIDER_API_KEY"

	// trustAll, unlike --allow-all, also trusts the workspace without a dialog.
	trustAll = "COPILOT_ALLOW_ALL=true"
)

// Options are those of the agent `copilot`.
type Options struct {
	Model  string `json:"model,omitempty" jsonschema:"the model, or auto (default: the CLI's own)"`
	Effort string `json:"effort,omitempty" jsonschema:"none, minimal, low, medium, high, xhigh or max (default: the CLI's own)"`
}

// The header depends on the type of the provider.
var providerRoute = &sdk.KeyRoute{Headers: []string{"Authorization", "X-Api-Key", "Api-Key"}, Endpoint: providerURL}

// Provider is the agent `copilot`.
var Provider = sdk.AgentProvider[Options]{
	Name:    "copilot",
	Summary: "GitHub's Copilot CLI",
	// The CLI also takes GH_TOKEN and GITHUB_TOKEN. Those can usually push to the
	// user's repositories, so they are not inherited unasked.
	Env: []sdk.Variable{
		{Name: githubToken, Secret: true},
		{Name: "COPILOT_GH_HOST", Endpoint: true},
		{Name: providerURL, Endpoint: true},
		{Name: "COPILOT_PROVIDER_TYPE"},
		{Name: "COPILOT_PROVIDER_WIRE_API"},
		{Name: providerKey, Secret: true, Route: providerRoute},
		{Name: "COPILOT_PROVIDER_BEARER_TOKEN", Secret: true, Route: providerRoute},
		{Name: "COPILOT_OFFLINE"},
	},
	Hosts: []string{
		"api.github.com", "api.githubcopilot.com",
		"api.individual.githubcopilot.com", "api.business.githubcopilot.com", "api.enterprise.githubcopilot.com",
	},
	Program:       program,
	Install:       install,
	Validate:      validate,
	Run:           run,
	Interact:      interact,
	LocateSession: locateSession,
	Forks:         true,

	ReportsTokens: sdk.ReportsAtEnd,
}

func validate(config sdk.Config[Options]) ([]string, error) {
	o := config.Options
	return nil, cmp.Or(cliagent.CheckModel(o.Model, "gpt-5.4"),
		cliagent.CheckEffort(o.Effort, "none", "minimal", "low", "medium", "high", "xhigh", "max"))
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	var before sdk.Usage
	if iteration.Resume != "" {
		var err error
		if before, err = spentIn(ctx, iteration, iteration.Resume); err != nil {
			return err
		}
	}
	// With no --prompt, it reads one from standard input.
	id, command := inSession(iteration.Situation, append(argv(config.Options, iteration.Situation), "--output-format", "json", "--no-ask-user"))
	stream := &stream{emit: iteration.Emit, env: iteration.Env, session: id}
	err := sdk.CLI{
		Argv:    command.Argv,
		Env:     []string{trustAll},
		Install: install,
		Parse:   cliagent.JSONLines(iteration.Emit, stream.handle),
		Judge:   stream.judge,
	}.Run(ctx, iteration)
	if stream.started && ctx.Err() == nil {
		reportUsage(ctx, iteration, id, before)
	}
	return err
}

func interact(_ context.Context, config sdk.Config[Options], situation sdk.Situation, prompt string) (sdk.Interaction, error) {
	argv := argv(config.Options, situation)
	if prompt != "" {
		argv = append(argv, "--interactive="+prompt)
	}
	id, command := inSession(situation, argv)
	if !situation.Unconfined {
		command.Env = []string{trustAll}
	}
	return sdk.Interaction{Command: command, SessionID: id}, nil
}

func argv(o Options, situation sdk.Situation) []string {
	argv := []string{program}
	if !situation.Unconfined {
		argv = append(argv, "--allow-all", "--no-auto-update")
	}
	if o.Model != "" {
		argv = append(argv, "--model", o.Model)
	}
	if o.Effort != "" {
		argv = append(argv, "--reasoning-effort", o.Effort)
	}
	return argv
}

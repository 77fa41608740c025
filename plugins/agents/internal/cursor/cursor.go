// Package cursor is the agent provider for Cursor's CLI.
package cursor

import (
	"context"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	title = "Cursor"
	// The installer also links it as `agent`, a name that other programs have too.
	program = "cursor-agent"
	install = "curl -fsS https://cursor.com/install | bash"

	apiKey = "CURSOR_API_KEY"
)

// Options are those of the agent `cursor`.
type Options struct {
	Model string `json:"model,omitempty" jsonschema:"a model that cursor-agent models lists (default: the CLI's own)"`
}

// Provider is the agent `cursor`.
var Provider = sdk.AgentProvider[Options]{
	Name:     "cursor",
	Summary:  "Cursor's CLI",
	Env:      []sdk.Variable{{Name: apiKey, Secret: true}, {Name: "CURSOR_API_ENDPOINT", Endpoint: true}},
	Hosts:    []string{"api2.cursor.sh", "agent.api5.cursor.sh", "agentn.api5.cursor.sh", "agentn.global.api5.cursor.sh", "agentn.us.api5.cursor.sh"},
	Program:  program,
	Install:  install,
	Validate: validate,
	Run:      run,
	Interact: interact,

	ReportsTokens: sdk.ReportsAtEnd,
}

func validate(config sdk.Config[Options]) ([]string, error) {
	return nil, cliagent.CheckModel(config.Options.Model, "composer-2.5")
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	stream := &stream{emit: iteration.Emit}
	return sdk.CLI{
		Argv:    append(argv(config.Options, iteration.Situation), "--print", "--output-format", "stream-json"),
		Install: install,
		Parse:   cliagent.JSONLines(iteration.Emit, stream.handle),
		Judge:   stream.judge,
	}.Run(ctx, iteration)
}

func interact(_ context.Context, config sdk.Config[Options], situation sdk.Situation, prompt string) (sdk.Interaction, error) {
	argv := argv(config.Options, situation)
	if prompt != "" {
		// Even after `--`, a lone word such as "update" would be a subcommand.
		if !strings.ContainsAny(prompt, " \n") || strings.ContainsAny(prompt[:1], "-@/") {
			prompt = " " + prompt
		}
		argv = append(argv, prompt)
	}
	return sdk.Interaction{Command: sdk.Command{Argv: argv}}, nil
}

func argv(o Options, situation sdk.Situation) []string {
	argv := []string{program}
	if !situation.Unconfined {
		argv = append(argv, "--force", "--trust")
	}
	if o.Model != "" {
		argv = append(argv, "--model", o.Model)
	}
	return argv
}

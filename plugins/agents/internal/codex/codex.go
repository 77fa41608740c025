// Package codex is the agent provider for OpenAI's Codex CLI.
package codex

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	title   = "Codex"
	program = "codex"
	install = "npm install -g @openai/codex"

	codexKey  = "CODEX_API_KEY"
	openAIKey = "OPENAI_API_KEY"
	baseURL   = "OPENAI_BASE_URL"
	codexHome = "CODEX_HOME"

	// maxPrompt is the CLI's own limit, which it counts in characters.
	maxPrompt = 1 << 20
)

// Options are those of the agent `codex`.
type Options struct {
	Model  string `json:"model,omitempty" jsonschema:"the model (default: the CLI's own)"`
	Effort string `json:"effort,omitempty" jsonschema:"such as low, medium, high or xhigh; the levels depend on the model (default: the CLI's own)"`
	Login  bool   `json:"login,omitempty" jsonschema:"use the ChatGPT subscription that Codex on the host is logged in to"`
}

var route = &sdk.KeyRoute{Headers: []string{"Authorization"}, Endpoint: baseURL, DefaultURL: "https://api.openai.com/v1", UnlessOption: "login"}

// Provider is the agent `codex`.
var Provider = sdk.AgentProvider[Options]{
	Name:    "codex",
	Summary: "OpenAI's Codex CLI",
	HostEnv: []string{"HOME", codexHome},
	Env: []sdk.Variable{
		{Name: codexKey, Secret: true, Route: route},
		{Name: openAIKey, Secret: true, Route: route},
		{Name: baseURL, Endpoint: true},
	},
	Hosts:          []string{"api.openai.com", "chatgpt.com"},
	Program:        program,
	Install:        install,
	MaxPromptBytes: maxPrompt,
	Validate:       validate,
	Prepare:        prepare,
	Run:            run,
	Interact:       interact,
	LocateSession:  locateSession,
	Forks:          true,

	ReportsTokens: sdk.ReportsAtEnd,
}

func validate(config sdk.Config[Options]) ([]string, error) {
	o := config.Options
	return cliagent.LoginPowers(title, o.Login), cmp.Or(
		cliagent.CheckModel(o.Model, "gpt-6.3-astra"),
		cliagent.CheckEffort(o.Effort, "none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"))
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	stream := &stream{emit: iteration.Emit, loginCure: loginCure(config.Options, iteration.Env)}
	if iteration.Resume != "" {
		var err error
		if stream.counted, err = sessionTokens(ctx, iteration, iteration.Resume); err != nil {
			return err
		}
	}
	// Without the last "-", a fork ignores its input and exits with 0.
	argv := slices.Concat([]string{program, "exec", "--json", "--skip-git-repo-check"},
		flags(config.Options, iteration.Situation), continuation(iteration.Situation), []string{"-"})
	err := sdk.CLI{
		Argv: argv, Env: env(config.Options, iteration.Situation), Install: install,
		Parse: cliagent.JSONLines(iteration.Emit, stream.handle), Judge: stream.judge,
	}.Run(ctx, iteration)
	if !stream.finished && stream.session != "" {
		// The stream has no count for a turn that failed, but the session has.
		if total, err := sessionTokens(ctx, iteration, stream.session); err == nil {
			stream.count(total)
		}
	}
	return err
}

func interact(_ context.Context, config sdk.Config[Options], situation sdk.Situation, prompt string) (sdk.Interaction, error) {
	// The shared background server would outlive the command, and has an environment of its own.
	argv := slices.Concat([]string{program}, continuation(situation), []string{"--no-daemon"},
		flags(config.Options, situation), cliagent.PromptArguments(prompt))
	interaction := sdk.Interaction{Command: sdk.Command{Argv: argv, Env: env(config.Options, situation)}}
	if !situation.Fork {
		interaction.SessionID = situation.Resume
	}
	return interaction, nil
}

func continuation(situation sdk.Situation) []string {
	switch {
	case situation.Resume == "":
		return nil
	case situation.Fork:
		return []string{"fork", situation.Resume}
	}
	return []string{"resume", situation.Resume}
}

// flags are what a run and the terminal interface have in common.
func flags(o Options, situation sdk.Situation) []string {
	// Without -C, a resumed session works in the folder where it began.
	flags := []string{"-C", situation.Workspace}
	if o.Model != "" {
		flags = append(flags, "--model", o.Model)
	}
	var settings []string
	if url := situation.Env[baseURL]; url != "" {
		// The CLI does not read the variable. A model provider of our own would be named
		// in each session, which could then be resumed nowhere else.
		settings = append(settings, "openai_base_url="+cliagent.Quote(url))
	}
	if o.Effort != "" {
		settings = append(settings, "model_reasoning_effort="+cliagent.Quote(o.Effort))
	}
	if !situation.Unconfined {
		flags = append(flags, "--dangerously-bypass-approvals-and-sandbox")
		settings = append(settings,
			"projects={"+cliagent.Quote(situation.Workspace)+`={trust_level="trusted"}}`,
			// Without these it calls other hosts, and a login brings along the account's connectors.
			"check_for_update_on_startup=false", "analytics.enabled=false", "features.plugins=false", "features.apps=false",
			// Without it, it waits for the network for ever.
			"features.unbounded_connection_retries=false")
	}
	for _, setting := range settings {
		flags = append(flags, "-c", setting)
	}
	return flags
}

func keyName(env map[string]string) string {
	for _, name := range []string{codexKey, openAIKey} {
		if env[name] != "" {
			return name
		}
	}
	return ""
}

// env gives the key the one name that the CLI sends it by. A key would win over a login.
func env(o Options, situation sdk.Situation) []string {
	switch {
	case o.Login:
		return []string{codexKey + "="}
	case keyName(situation.Env) == openAIKey:
		return []string{codexKey + "=" + situation.Env[openAIKey]}
	}
	return nil
}

func loginCure(o Options, env map[string]string) string {
	switch key := keyName(env); {
	case o.Login:
		return cliagent.RenewLogin(program)
	case key != "":
		return "Set a valid " + key + " " + cliagent.WhereToSet
	}
	return "Set " + codexKey + " or " + openAIKey + " " + cliagent.WhereToSet + "; or for a subscription, the option login"
}

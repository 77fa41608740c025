// Package claudecode is the agent provider for Anthropic's Claude Code.
package claudecode

import (
	"cmp"
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	title        = "Claude Code"
	program      = "claude"
	install      = "npm install -g @anthropic-ai/claude-code"
	defaultModel = "claude-opus-4-7"

	apiKey     = "ANTHROPIC_API_KEY"
	authToken  = "ANTHROPIC_AUTH_TOKEN"
	oauthToken = "CLAUDE_CODE_OAUTH_TOKEN"
	baseURL    = "ANTHROPIC_BASE_URL"
	configDir  = "CLAUDE_CONFIG_DIR"
)

// Options are those of the agent `claude-code`.
type Options struct {
	Model  string `json:"model,omitempty" jsonschema:"the model or an alias of one (default claude-opus-4-7)"`
	Effort string `json:"effort,omitempty" jsonschema:"low, medium, high, xhigh or max (default: the CLI's own)"`
	Login  bool   `json:"login,omitempty" jsonschema:"use the subscription that Claude Code on the host is logged in to"`
}

// Provider is the agent `claude-code`.
var Provider = sdk.AgentProvider[Options]{
	Name:    "claude-code",
	Summary: "Anthropic's Claude Code",
	HostEnv: []string{"HOME", configDir},
	Env: []sdk.Variable{
		{Name: apiKey, Secret: true, Route: route("X-Api-Key")},
		{Name: authToken, Secret: true, Route: route("Authorization")},
		{Name: oauthToken, Secret: true, Route: route("Authorization")},
		{Name: baseURL, Endpoint: true},
	},
	Hosts:         []string{"api.anthropic.com"},
	Program:       program,
	Install:       install,
	Validate:      validate,
	Prepare:       prepare,
	Run:           run,
	Interact:      interact,
	LocateSession: locateSession,
	Forks:         true,

	ReportsTokens: sdk.ReportsLive,
	ReportsCost:   sdk.ReportsAtEnd,
}

func route(header string) *sdk.KeyRoute {
	return &sdk.KeyRoute{Headers: []string{header}, Endpoint: baseURL, DefaultURL: "https://api.anthropic.com", UnlessOption: "login"}
}

func validate(config sdk.Config[Options]) ([]string, error) {
	o := config.Options
	return cliagent.LoginPowers(title, o.Login), cmp.Or(
		cliagent.CheckModel(o.Model, defaultModel),
		// The CLI only warns of any other effort, and then runs with its default.
		cliagent.CheckEffort(o.Effort, "low", "medium", "high", "xhigh", "max"))
}

func prepare(_ context.Context, config sdk.Config[Options], situation sdk.Situation, interactive bool) (preparation sdk.Preparation, err error) {
	if config.Options.Login {
		preparation, err = login.Lend(hostFolder(config.HostEnv))
	}
	if interactive {
		preparation.Files = append(preparation.Files, dialogAnswers(situation))
	}
	return preparation, err
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	earlier, err := earlierTotals(ctx, iteration)
	if err != nil {
		return err
	}
	stream := &stream{emit: iteration.Emit, keys: keys{iteration.Env, config.Options.Login}, meter: meter{earlier: earlier}}
	cmd := command(config.Options, iteration.Situation, "--print", "--verbose", "--output-format", "stream-json",
		// Only these give the size of each reply, and keep a long one from looking idle.
		"--include-partial-messages")
	return sdk.CLI{
		Argv: cmd.Argv, Env: cmd.Env, Install: install,
		Parse: cliagent.JSONLines(iteration.Emit, stream.handle), Judge: stream.judge,
	}.Run(ctx, iteration)
}

// command is what a run and the terminal interface have in common.
func command(o Options, situation sdk.Situation, flags ...string) sdk.Command {
	argv, env := append([]string{program}, flags...), []string(nil)
	if !situation.Unconfined {
		argv = append(argv, "--dangerously-skip-permissions")
		env = []string{
			// Without it, the CLI refuses to skip permissions as root.
			"IS_SANDBOX=1",
			// Without it, the CLI also calls hosts for updates and telemetry.
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			// A subscription would bring along the account's connectors.
			"ENABLE_CLAUDEAI_MCP_SERVERS=false",
		}
	}
	if o.Login {
		// Each of these would win over the login.
		env = append(env, apiKey+"=", authToken+"=", oauthToken+"=")
	}
	argv = append(argv, "--model", cmp.Or(o.Model, defaultModel))
	if o.Effort != "" {
		argv = append(argv, "--effort", o.Effort)
	}
	if situation.Resume != "" {
		argv = append(argv, "--resume", situation.Resume)
		if situation.Fork {
			argv = append(argv, "--fork-session")
		}
	}
	return sdk.Command{Argv: argv, Env: env}
}

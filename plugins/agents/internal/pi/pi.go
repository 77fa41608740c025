// Package pi is the agent provider for the pi coding agent.
package pi

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/vendors"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	title   = "pi"
	program = "pi"
	install = "npm install -g @mariozechner/pi-coding-agent"

	oauthToken = "ANTHROPIC_OAUTH_TOKEN"
	// offline stops the check for updates, and downloads of fd and rg, at start-up.
	offline = "PI_OFFLINE=1"
)

// It knows DeepSeek's dialect by the address alone.
var keys = vendors.NewTable("GEMINI_API_KEY", "").Direct("deepseek")

// Options are those of the agent `pi`.
type Options struct {
	Model  string `json:"model,omitempty" jsonschema:"the model, as vendor/model (default anthropic/claude-opus-4-7)"`
	Effort string `json:"effort,omitempty" jsonschema:"off, minimal, low, medium, high or xhigh (default: the CLI's own)"`
	Login  bool   `json:"login,omitempty" jsonschema:"lend the sandbox pi's subscription login for the model's vendor"`
}

// Provider is the agent `pi`.
var Provider = sdk.AgentProvider[Options]{
	Name:          "pi",
	Summary:       "The pi coding agent",
	HostEnv:       []string{"HOME", folderVariable},
	Env:           append(keys.Variables(), keys.Subscription(oauthToken)),
	Hosts:         keys.Hosts(),
	Program:       program,
	Install:       install,
	Validate:      validate,
	Prepare:       prepare,
	Run:           run,
	Interact:      interact,
	LocateSession: locateSession,
	Forks:         true,

	ReportsTokens: sdk.ReportsLive,
	ReportsCost:   sdk.ReportsLive,
}

func validate(config sdk.Config[Options]) ([]string, error) {
	o := config.Options
	return cliagent.LoginPowers(title, o.Login),
		cmp.Or(vendors.CheckModel(o.Model), cliagent.CheckEffort(o.Effort, "off", "minimal", "low", "medium", "high", "xhigh"))
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	stream := &stream{emit: iteration.Emit, loginCure: loginCure(config.Options, iteration.Env)}
	return sdk.CLI{
		Argv:    append(argv(config.Options, iteration.Situation), "--mode", "json", "--print"),
		Env:     []string{offline},
		Install: install,
		Parse:   stream.parser(),
		Judge:   stream.judge,
	}.Run(ctx, iteration)
}

func interact(_ context.Context, config sdk.Config[Options], situation sdk.Situation, prompt string) (sdk.Interaction, error) {
	var id string
	fresh := situation.Resume == "" && !situation.Unconfined
	if fresh {
		situation.Resume = uuid.NewString()
	}
	if !situation.Fork {
		id = situation.Resume
	}
	command := sdk.Command{Argv: argv(config.Options, situation)}
	if prompt != "" {
		// pi knows no `--`. It would read a flag, a file to attach, or a command of its own.
		if strings.ContainsAny(prompt[:1], "-@/") {
			prompt = " " + prompt
		}
		command.Argv = append(command.Argv, prompt)
	}
	if fresh {
		command = inNewSession(situation, command.Argv)
	}
	if !situation.Unconfined {
		command.Env = []string{offline}
	}
	return sdk.Interaction{Command: command, SessionID: id}, nil
}

func argv(o Options, situation sdk.Situation) []string {
	argv := []string{program, "--model", vendors.Model(o.Model)}
	if o.Effort != "" {
		argv = append(argv, "--thinking", o.Effort)
	}
	return append(argv, sessionFlags(situation)...)
}

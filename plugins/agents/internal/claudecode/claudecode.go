// Package claudecode is the agent provider for Anthropic's Claude Code.
package claudecode

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	defaultModel = "claude-opus-4-7"

	apiKey     = "ANTHROPIC_API_KEY"
	authToken  = "ANTHROPIC_AUTH_TOKEN"
	oauthToken = "CLAUDE_CODE_OAUTH_TOKEN"
)

var (
	// The CLI only warns of any other effort, and then runs with its default.
	efforts = []string{"low", "medium", "high", "xhigh", "max"}
	// A name is printable ASCII, and cannot be taken for a flag.
	modelName = regexp.MustCompile(`^[[:alnum:]][[:graph:]]*$`)
)

// maxModel has room for a cloud's resource name.
const maxModel = 2048

// Options are those of the agent `claude-code`.
type Options struct {
	Model  string `json:"model,omitempty" jsonschema:"the model or an alias of one (default claude-opus-4-7)"`
	Effort string `json:"effort,omitempty" jsonschema:"low, medium, high, xhigh or max (default: the CLI's own)"`
}

// Provider is the agent `claude-code`.
var Provider = sdk.AgentProvider[Options]{
	Name:    "claude-code",
	Summary: "Anthropic's Claude Code",
	Env: []sdk.Variable{
		{Name: apiKey, Secret: true},
		{Name: authToken, Secret: true},
		{Name: oauthToken, Secret: true},
		{Name: "ANTHROPIC_BASE_URL", Endpoint: true},
	},
	Hosts:    []string{"api.anthropic.com"},
	Validate: validate,
	Run:      run,
}

func validate(config sdk.Config[Options]) ([]string, error) {
	switch o := config.Options; {
	case o.Model != "" && (len(o.Model) > maxModel || !modelName.MatchString(o.Model)):
		return nil, fmt.Errorf("%.80q is not the name of a model; give one such as %s", o.Model, defaultModel)
	case o.Effort != "" && !slices.Contains(efforts, o.Effort):
		return nil, fmt.Errorf("there is no effort %.80q; use one of %s", o.Effort, strings.Join(efforts, ", "))
	}
	return nil, nil
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	stream := &stream{emit: iteration.Emit, env: iteration.Env}
	return sdk.CLI{
		Argv: argv(config.Options),
		Env: []string{
			// Without it, the CLI refuses to skip permissions as root.
			"IS_SANDBOX=1",
			// Without it, the CLI also calls hosts for updates and telemetry.
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		},
		Install: "npm install -g @anthropic-ai/claude-code",
		Parse:   stream.parse,
		Judge:   stream.judge,
	}.Run(ctx, iteration)
}

func argv(o Options) []string {
	argv := []string{
		"claude", "--print", "--verbose", "--output-format", "stream-json",
		// Only these give the size of each reply, and keep a long one from looking idle.
		"--include-partial-messages",
		"--dangerously-skip-permissions", "--model", cmp.Or(o.Model, defaultModel),
	}
	if o.Effort != "" {
		argv = append(argv, "--effort", o.Effort)
	}
	return argv
}

// Package opencode is the agent provider for the OpenCode CLI.
package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/vendors"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	title   = "OpenCode"
	program = "opencode"
	install = "npm install -g opencode-ai"

	renewLogin = "Use `opencode` with that model on the host, which renews a login, or run `opencode auth login` there"
)

var (
	keys = vendors.NewTable("GOOGLE_GENERATIVE_AI_API_KEY", "/v1")
	// Each model has its own variants, and a config can add more.
	variantName = regexp.MustCompile(`^[[:alnum:]][\w.-]{0,63}$`)
)

// Options are those of the agent `opencode`.
type Options struct {
	Model  string `json:"model,omitempty" jsonschema:"the model, as vendor/model (default anthropic/claude-opus-4-7)"`
	Effort string `json:"effort,omitempty" jsonschema:"one of the model's variants, such as low, high or max (default: the CLI's own)"`
	Login  bool   `json:"login,omitempty" jsonschema:"lend the sandbox OpenCode's subscription login for the model's vendor"`
}

// Provider is the agent `opencode`.
var Provider = sdk.AgentProvider[Options]{
	Name:          "opencode",
	Summary:       "The OpenCode CLI",
	HostEnv:       []string{"HOME", "XDG_DATA_HOME"},
	Env:           keys.Variables(),
	Hosts:         append(keys.Hosts(), "models.opencode.ai"),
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
	if o.Effort != "" && !variantName.MatchString(o.Effort) {
		return nil, fmt.Errorf("%.80q is not an effort; name one of the model's variants, such as high, in up to 64 characters", o.Effort)
	}
	return cliagent.LoginPowers(title, o.Login), vendors.CheckModel(o.Model)
}

func prepare(_ context.Context, config sdk.Config[Options], situation sdk.Situation, _ bool) (preparation sdk.Preparation, err error) {
	if config.Options.Login {
		preparation, err = lendLogin(config)
	}
	preparation.Files = append(preparation.Files, gateways(situation.Env)...)
	return preparation, err
}

// gateways stands in for the variables that OpenCode does not read. It merges this file,
// which has the oldest of its config's names, beneath those that an image may have.
func gateways(env map[string]string) []sdk.HomeFile {
	addresses := keys.Gateways(env)
	delete(addresses, "anthropic")
	delete(addresses, "openai")
	if len(addresses) == 0 {
		return nil
	}
	providers := map[string]map[string]map[string]string{}
	for vendor, address := range addresses {
		providers[vendor] = map[string]map[string]string{"options": {"baseURL": address}}
	}
	encoded, _ := json.Marshal(providers) // Strings always encode.
	return []sdk.HomeFile{{Path: ".config/opencode/config.json", Content: fmt.Appendf(nil, `{"provider":%s}`, encoded), Temporary: true}}
}

func lendLogin(config sdk.Config[Options]) (sdk.Preparation, error) {
	logins := vendors.Logins{SandboxFolder: ".local/share/opencode", Cure: renewLogin}
	if data := cliagent.HostFolder(config.HostEnv, "XDG_DATA_HOME", ".local/share"); data != "" {
		logins.HostFolder = filepath.Join(data, "opencode")
	}
	return logins.Lend(vendors.Model(config.Options.Model))
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	o := config.Options
	argv := []string{
		program, "run", "--format", "json", "--auto", "--model", vendors.Model(o.Model),
		// Only its log tells of a retry, or why a model is unknown.
		"--print-logs", "--log-level", "ERROR",
		// Without one, it pays a second model to think of a title.
		"--title", "Sandcastle",
	}
	if o.Effort != "" {
		argv = append(argv, "--variant", o.Effort)
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stream := &stream{emit: iteration.Emit, options: o, env: iteration.Env, log: &errorLog{emit: iteration.Emit, giveUp: stop}}
	defer stream.log.answered()
	logged := *iteration
	logged.Emit = stream.log.filter
	return sdk.CLI{
		Argv:    append(argv, sessionFlags(iteration.Situation)...),
		Env:     environment(iteration.Situation),
		Install: install,
		Parse:   cliagent.JSONLines(iteration.Emit, stream.handle),
		Judge:   stream.judge,
	}.Run(ctx, &logged)
}

func environment(situation sdk.Situation) []string {
	// It believes PWD over the folder that it was started in.
	env := []string{"PWD=" + situation.Workspace, "OPENCODE_DISABLE_AUTOUPDATE=1"}
	if address := keys.Gateways(situation.Env)["anthropic"]; address != "" {
		env = append(env, vendors.AnthropicURL+"="+address)
	}
	return env
}

func loginCure(o Options) string {
	if o.Login {
		return renewLogin
	}
	return keys.KeyCure(vendors.Model(o.Model))
}

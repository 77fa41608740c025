// Package gemini is the agent provider for Google's Gemini CLI.
package gemini

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	title   = "Gemini CLI"
	program = "gemini"
	install = "npm install -g @google/gemini-cli"

	apiKey  = "GEMINI_API_KEY"
	baseURL = "GOOGLE_GEMINI_BASE_URL"
	cliHome = "GEMINI_CLI_HOME"

	// maxPrompt is where the CLI cuts its input short.
	maxPrompt = 8 << 20
)

// Options are those of the agent `gemini`.
type Options struct {
	Model string `json:"model,omitempty" jsonschema:"the model (default: the CLI chooses one for each prompt)"`
	Login bool   `json:"login,omitempty" jsonschema:"use the Google account that Gemini CLI on the host is logged in to"`
}

// Provider is the agent `gemini`.
var Provider = sdk.AgentProvider[Options]{
	Name:    "gemini",
	Summary: "Google's Gemini CLI",
	HostEnv: []string{"HOME", cliHome},
	Env: []sdk.Variable{
		{Name: apiKey, Secret: true, Route: &sdk.KeyRoute{
			Headers: []string{"X-Goog-Api-Key", "Authorization"}, Endpoint: baseURL, DefaultURL: "https://generativelanguage.googleapis.com", UnlessOption: "login",
		}},
		{Name: baseURL, Endpoint: true},
		// The login of a Workspace account needs it.
		{Name: "GOOGLE_CLOUD_PROJECT"},
	},
	Hosts:          []string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"},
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
	return cliagent.LoginPowers(title, config.Options.Login), cliagent.CheckModel(config.Options.Model, "gemini-2.5-pro")
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	cmd, id := command(config.Options, iteration.Situation)
	if iteration.Fork {
		if err := cliagent.Do(ctx, iteration, "forking the session", fork(iteration.Situation, id)); err != nil {
			return err
		}
	}
	stream := &stream{emit: iteration.Emit, loginCure: loginCure(config.Options)}
	return sdk.CLI{
		Argv: append(cmd.Argv, "--output-format", "stream-json"), Env: cmd.Env, Install: install,
		Parse: cliagent.JSONLines(iteration.Emit, stream.handle), Judge: stream.judge,
	}.Run(ctx, iteration)
}

func interact(_ context.Context, config sdk.Config[Options], situation sdk.Situation, prompt string) (sdk.Interaction, error) {
	if prompt != "" && situation.Resume != "" {
		return sdk.Interaction{}, sdk.Failf(sdk.FailureInvalid, "Gemini CLI would send a first prompt before it has loaded "+
			"the session, so the model would not know the conversation. Resume without a prompt, and type it")
	}
	cmd, id := command(config.Options, situation)
	if prompt != "" {
		cmd.Argv = append(cmd.Argv, "--prompt-interactive="+prompt)
	}
	if situation.Fork {
		cmd.Argv = slices.Concat(fork(situation, id).Argv, cmd.Argv)
	}
	return sdk.Interaction{Command: cmd, SessionID: id}, nil
}

// command is what a run and the terminal interface have in common, and id the
// session that it works in. A fork must be made under that id first.
func command(o Options, situation sdk.Situation) (cmd sdk.Command, id string) {
	if id = situation.Resume; id == "" || situation.Fork {
		id = uuid.NewString()
	}
	cmd.Argv = []string{program, "--resume", id}
	if situation.Resume == "" {
		cmd.Argv = []string{program, "--session-id", id}
	}
	if o.Model != "" {
		cmd.Argv = append(cmd.Argv, "--model", o.Model)
	}
	if situation.Unconfined {
		return cmd, id
	}
	cmd.Argv = append(cmd.Argv, "--approval-mode", "yolo", "--skip-trust")
	// A repository's settings may ask for a sandbox in the sandbox, and a failed
	// login would wait for a browser.
	cmd.Env = []string{"GEMINI_SANDBOX=false", "NO_BROWSER=true"}
	if method := authMethod(o, situation.Env); method != "" {
		// The home may have had settings already, which Prepare leaves alone.
		cmd.Env = append(cmd.Env, "GEMINI_CLI_AUTH_OVERRIDE="+method)
	}
	return cmd, id
}

func loginCure(o Options) string {
	if o.Login {
		return cliagent.RenewLogin(program)
	}
	return "Set a valid " + apiKey + " " + cliagent.WhereToSet + "; or for a Google account, the option login"
}

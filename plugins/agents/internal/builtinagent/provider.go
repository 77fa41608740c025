// Package builtinagent is the agent provider for Sandcastle's own tool loop.
package builtinagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const commitPrompt = `Only commits count as your work. If the workspace is a git repository and you have changed files for a task, ` +
	`commit them on the current branch before you finish, with a message that says why. Do not push, switch branch or rewrite history.`

// Options are those of the agent `builtin`.
type Options struct {
	Model           string `json:"model,omitempty" jsonschema:"the model (default LLM_MODEL, or claude-opus-4-7 at Anthropic)"`
	BaseURL         string `json:"base_url,omitempty" jsonschema:"the endpoint (default LLM_BASE_URL, or the vendor's own)"`
	Protocol        string `json:"protocol,omitempty" jsonschema:"anthropic or openai (default: guessed from the URL and the model)"`
	Effort          string `json:"effort,omitempty" jsonschema:"how hard the model thinks, such as low or high"`
	ContextWindow   int    `json:"context_window,omitempty" jsonschema:"the model's, in tokens (default 200000 for anthropic, 128000 for openai)"`
	MaxOutputTokens int    `json:"max_output_tokens,omitempty" jsonschema:"the most tokens in one reply"`
	ModelRetries    *int   `json:"model_retries,omitempty" jsonschema:"how often one request is made again (default 4)"`
	ModelTimeout    string `json:"model_timeout,omitempty" jsonschema:"how long the endpoint may send nothing (default 10m)"`

	Instructions string            `json:"instructions,omitempty" jsonschema:"text that ends the system prompt"`
	MaxSteps     int               `json:"max_steps,omitempty" jsonschema:"the most replies of the model to one prompt (default 1000)"`
	MaxSubagents int               `json:"max_subagents,omitempty" jsonschema:"the most subagents at work at once (default 5)"`
	OnlyTools    []string          `json:"only_tools,omitzero" jsonschema:"the tools to offer (default: all)"`
	Disable      []builtin.Feature `json:"disable,omitempty" jsonschema:"features to switch off: caching, compaction, spill, ask-user, tracks, tasks, subagents"`

	Allow             []builtin.Rule  `json:"allow,omitempty" jsonschema:"calls that run without a question"`
	Ask               []builtin.Rule  `json:"ask,omitempty" jsonschema:"calls that need approval, and are denied when nobody is there"`
	Deny              []builtin.Rule  `json:"deny,omitempty" jsonschema:"calls that never run"`
	DefaultPermission builtin.Verdict `json:"default_permission,omitempty" jsonschema:"allow, ask or deny, for other commands and edits (default: ask in a chat, else allow)"`
}

// Provider is the agent `builtin`.
var Provider = sdk.AgentProvider[Options]{
	Name:    "builtin",
	Summary: "Sandcastle's own tool loop, for any Anthropic or OpenAI-compatible endpoint",
	Env: []sdk.Variable{
		{Name: "LLM_API_KEY", Secret: true, HostOnly: true},
		{Name: "ANTHROPIC_API_KEY", Secret: true, HostOnly: true},
		{Name: "OPENAI_API_KEY", Secret: true, HostOnly: true},
		{Name: "LLM_BASE_URL", Endpoint: true, HostOnly: true},
		{Name: "LLM_MODEL", HostOnly: true},
	},
	HostEnv:       []string{"HOME", "XDG_CONFIG_HOME"},
	ReportsTokens: sdk.ReportsLive,
	Validate:      validate,
	Run:           run,
	LocateSession: locateSession,
	Forks:         true,
}

func validate(config sdk.Config[Options]) (powers []string, err error) {
	o := config.Options
	options, err := o.library()
	if err := cmp.Or(err, options.Validate()); err != nil {
		return nil, err
	}
	if o.BaseURL != "" {
		// A query may hold a key.
		address, _, _ := strings.Cut(o.BaseURL, "?")
		powers = append(powers, "send the model's key and the code, from the host, to "+address)
	}
	// These matter with no sandbox, where the questions are all that guards the host.
	if o.DefaultPermission == builtin.Allow {
		powers = append(powers, "let the agent run commands and edit files without asking")
	}
	for _, rule := range o.Allow {
		powers = append(powers, fmt.Sprintf("let the agent make calls with %v without asking", rule))
	}
	return powers, nil
}

func (o Options) library() (builtin.Options, error) {
	var err error
	timeout, ok := clocktime.ParseLength(cmp.Or(o.ModelTimeout, "0"))
	if !ok {
		err = fmt.Errorf("the model_timeout %.40q is no duration: write it like 90s or 10m", o.ModelTimeout)
	}
	instructions := o.Instructions
	if o.OnlyTools == nil || slices.Contains(o.OnlyTools, "bash") {
		instructions = strings.TrimSpace(commitPrompt + "\n\n" + instructions)
	}
	return builtin.Options{
		Model: builtin.Model{
			Name: o.Model, BaseURL: o.BaseURL, Protocol: builtin.Protocol(o.Protocol), Effort: o.Effort,
			ContextWindow: o.ContextWindow, MaxOutputTokens: o.MaxOutputTokens, Retries: o.ModelRetries, Timeout: timeout,
		},
		Instructions: instructions, MaxSteps: o.MaxSteps, MaxSubagents: o.MaxSubagents, OnlyTools: o.OnlyTools,
		Permissions: builtin.Permissions{Allow: o.Allow, Ask: o.Ask, Deny: o.Deny, Default: o.DefaultPermission},
		// Nothing in a run could restore one, and its branch keeps the work.
		Disable: append([]builtin.Feature{builtin.FeatureCheckpoints}, o.Disable...),
	}, err
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) (err error) {
	options, err := config.Options.library()
	if err != nil {
		return sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	storage := newStorage(iteration)
	options.Sandbox, options.Workspace, options.Storage = iteration.Executor, iteration.Workspace, storage
	options.UserDir = userDir(config.HostEnv)
	options.Getenv = func(name string) string { return iteration.Env[name] }
	if iteration.Ask != nil || iteration.Unconfined {
		options.Permissions.Default = cmp.Or(options.Permissions.Default, builtin.Ask)
	}
	if iteration.Ask != nil {
		user := user{iteration.Ask}
		options.Approve, options.AskUser = user.approve, user.answer
	}
	agent, err := builtin.New(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, agent.Close()) }()
	defer keepAlive(iteration.Emit)()
	agent.Subscribe(newRelay(iteration.Emit).hear)

	session, err := open(ctx, agent, storage, iteration.Situation)
	if err != nil {
		return err
	}
	iteration.Emit(sdk.Session{ID: session.ID()})
	if _, err = session.Send(ctx, iteration.Prompt); err == nil {
		_, err = session.Wait(ctx)
	}
	return err
}

func open(ctx context.Context, agent *builtin.Agent, storage *storage, situation sdk.Situation) (*builtin.Session, error) {
	if situation.Resume == "" {
		return agent.NewSession(ctx)
	}
	id, err := storage.read(ctx, situation.Resume, situation.Fork)
	if err != nil {
		return nil, fmt.Errorf("reading the session %s: %w", situation.Resume, err)
	}
	return agent.Resume(ctx, id)
}

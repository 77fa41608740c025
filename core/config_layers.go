package core

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Overlay lays settings over options, as a profile is laid over the config. They are
// a JSON object with the config's keys, and resume_session and fork_session; a null
// is left out. Being the caller's, they need no trust. Copies of the options that
// were made before stay as they are.
func (c *Config) Overlay(options *RunOptions, settings json.RawMessage) error {
	overlay, err := config.ReadOverlay(settings)
	if err != nil {
		return refusal.Of(err)
	}
	set(&options.ResumeSession, overlay.ResumeSession)
	set(&options.ForkSession, overlay.ForkSession)
	return refusal.Of(c.apply(options, overlay.Settings))
}

func (c *Config) apply(o *RunOptions, s config.Settings) error {
	if s.MaxIterations != nil && *s.MaxIterations < 1 {
		return errors.New("max_iterations must be at least 1")
	}
	// A layer's choice replaces the other way of saying the same thing.
	if s.Prompt != nil {
		o.PromptFile, o.Args = "", nil
	}
	if s.PromptFile != nil {
		o.Prompt = ""
	}
	if s.Branch != nil {
		o.Strategy = ""
	}
	if s.Strategy != nil && Strategy(*s.Strategy) != StrategyBranch {
		o.Branch, o.BaseBranch = "", ""
	}

	set(&o.Name, s.Name)
	set(&o.NetworkMode, (*NetworkMode)(s.Network.Mode))
	o.KeyBroker = cmp.Or(s.Network.KeyBroker, o.KeyBroker)
	set(&o.Prompt, s.Prompt)
	set(&o.PromptFile, c.fromBase(s.PromptFile))
	set(&o.Strategy, (*Strategy)(s.Strategy))
	set(&o.Branch, s.Branch)
	set(&o.BaseBranch, s.BaseBranch)
	set(&o.Into, s.Into)
	set(&o.Hooks.Host.OnWorktreeReady, hooksOf(s.Hooks.Host.OnWorktreeReady))
	set(&o.Hooks.Host.OnSandboxReady, hooksOf(s.Hooks.Host.OnSandboxReady))
	set(&o.Hooks.Sandbox.OnSandboxReady, hooksOf(s.Hooks.Sandbox.OnSandboxReady))
	set(&o.Check, s.Check)
	set(&o.CheckRetries, s.CheckRetries)
	set(&o.CheckJobs, s.CheckJobs)
	set(&o.Resolve, s.Resolve)
	set(&o.MaxIterations, s.MaxIterations)
	set(&o.OutputTag, s.OutputTag)
	set(&o.OutputSchema, c.fromBase(s.OutputSchema))
	set(&o.OutputRetries, s.OutputRetries)
	o.Retries = cmp.Or(s.Retries, o.Retries)
	o.IdleTimeout = cmp.Or(s.IdleTimeout.Duration, o.IdleTimeout)
	o.CompletionTimeout = cmp.Or(s.CompletionTimeout.Duration, o.CompletionTimeout)
	o.HookTimeout = cmp.Or(s.HookTimeout.Duration, o.HookTimeout)
	o.ExpressionTimeout = cmp.Or(s.ExpressionTimeout.Duration, o.ExpressionTimeout)
	o.CheckTimeout = cmp.Or(s.CheckTimeout.Duration, o.CheckTimeout)
	o.GitTimeout = cmp.Or(s.GitTimeout.Duration, o.GitTimeout)
	o.CopyTimeout = cmp.Or(s.CopyTimeout.Duration, o.CopyTimeout)
	o.CollectTimeout = cmp.Or(s.CollectTimeout.Duration, o.CollectTimeout)
	o.MergeTimeout = cmp.Or(s.MergeTimeout.Duration, o.MergeTimeout)
	return cmp.Or(
		c.applyLimits(o, s.Limits),
		setList(&o.AllowHosts, "network.allow", s.Network.Allow),
		setList(&o.Copy, "copy", s.Copy),
		setList(&o.Protected, "protected", s.Protected),
		setList(&o.CompletionSignal, "completion_signal", s.CompletionSignal),
		addTable(&o.Env, "env", s.Env),
		addTable(&o.Secrets, "secrets", s.Secrets),
		addTable(&o.Args, "args", s.Args),
		overlayProvider(&o.Agent.Name, &o.Agent.Options, "agent", s.Agent, defaultAgent),
		overlayProvider(&o.Sandbox.Name, &o.Sandbox.Options, "sandbox", s.Sandbox, ""),
	)
}

func set[T any](option, setting *T) {
	if setting != nil {
		*option = *setting
	}
}

func (c *Config) fromBase(path *string) *string {
	if path == nil || *path == "" || filepath.IsAbs(*path) {
		return path
	}
	return new(filepath.Join(c.base, *path))
}

func hooksOf(settings *[]config.Hook) *[]Hook {
	if settings == nil {
		return nil
	}
	var hooks []Hook
	for _, hook := range *settings {
		hooks = append(hooks, Hook{Command: hook.Command, Timeout: hook.Timeout.Duration, Sudo: hook.Sudo})
	}
	return &hooks
}

func setList(option *[]string, key string, setting config.List) error {
	list, err := config.Strings(key, setting)
	if list != nil {
		*option = list
	}
	return err
}

func addTable(option *map[string]string, key string, setting config.Scalars) error {
	table, err := setting.Strings(key)
	if len(table) > 0 {
		*option = environment.Merge(*option, table)
	}
	return err
}

func overlayProvider(name *string, options *sdk.Options, key string, setting config.Provider, unnamed string) error {
	newName, more, err := setting.Split(key)
	if err != nil {
		return err
	}
	if *name, *options, err = overlay(*name, *options, newName, more, unnamed); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// overlay lays one choice of a provider over another. Options belong to their
// provider, so choosing a different one drops them.
func overlay(name string, options sdk.Options, newName string, more sdk.Options, unnamed string) (string, sdk.Options, error) {
	if meant := cmp.Or(name, unnamed); newName != "" && meant != "" && newName != meant {
		options = nil
	}
	env, err := pluginhost.Env(options)
	moreEnv, moreErr := pluginhost.Env(more)
	if err := cmp.Or(err, moreErr); err != nil {
		return "", nil, err
	}
	merged := sdk.Options{}
	maps.Copy(merged, options)
	maps.Copy(merged, more)
	if len(env) > 0 {
		merged[pluginhost.EnvOption], err = json.Marshal(environment.Merge(env, moreEnv))
	}
	return cmp.Or(newName, name), merged, err
}

// OverrideAgent lays a choice of agent over the one in the options, as a profile
// or a flag does: its options are added, and replace all the others if it names
// a different agent.
func (o *RunOptions) OverrideAgent(agent sdk.AgentSpec) (err error) {
	o.Agent.Name, o.Agent.Options, err = overlay(o.Agent.Name, o.Agent.Options, agent.Name, agent.Options, defaultAgent)
	return refusal.Of(err)
}

// OverrideSandbox is OverrideAgent for the sandbox.
func (o *RunOptions) OverrideSandbox(sandbox sdk.SandboxSpec) (err error) {
	o.Sandbox.Name, o.Sandbox.Options, err = overlay(o.Sandbox.Name, o.Sandbox.Options, sandbox.Name, sandbox.Options, "")
	return refusal.Of(err)
}

func (c *Config) applyLimits(o *RunOptions, s config.Limits) (err error) {
	if s.MaxCost != nil && *s.MaxCost <= 0 || s.MaxTokens != nil && *s.MaxTokens <= 0 {
		return errors.New("max_cost and max_tokens must be above zero: for no limit, leave the key out")
	}
	set(&o.MaxCost, s.MaxCost)
	set(&o.MaxTokens, s.MaxTokens)
	o.Timeout = cmp.Or(s.Timeout.Duration, o.Timeout)
	o.MaxUnchanged = cmp.Or(s.MaxUnchanged, o.MaxUnchanged)
	if p := s.Price; p != nil {
		if p.Input == nil || p.Output == nil {
			return errors.New("price needs both input and output, in dollars per million tokens")
		}
		o.Price = Price{Input: *p.Input, Output: *p.Output, CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input)}
	}
	if s.Until != nil {
		// Or the runs that a pipeline starts after 07:00 would have until the next day.
		if o.Until, err = clocktime.Parse(*s.Until, c.loaded); err != nil {
			return fmt.Errorf("until: %w", err)
		}
	}
	return nil
}

// Package agents chooses the coding agents that the plugin
// sandcastle-plugin-agents serves. It holds none of their code.
package agents

import (
	"maps"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// ClaudeCode is Anthropic's Claude Code. It takes [Model], [Effort] and [Env].
func ClaudeCode(options ...Option) sdk.AgentSpec {
	return spec("claude-code", settings{}, options)
}

// Command is any program, as a command for `sh -c`. It gets the prompt on its
// standard input, and its standard output is the agent's words. Exit code 75
// asks to be tried again. It takes [Env].
func Command(run string, options ...Option) sdk.AgentSpec {
	return spec("command", settings{Run: run}, options)
}

// Option sets an agent up. A run is refused if its agent has no such option.
type Option func(*settings)

// Model names the model, as the agent's own program spells it.
func Model(name string) Option {
	return func(s *settings) { s.Model = name }
}

// Effort sets how hard the model thinks, in the agent's own terms, such as "high".
func Effort(level string) Option {
	return func(s *settings) { s.Effort = level }
}

// Env adds variables to the agent's environment. Later ones win.
func Env(variables map[string]string) Option {
	return func(s *settings) { maps.Copy(s.Env, variables) }
}

type settings struct {
	Run    string            `json:"run,omitempty"`
	Model  string            `json:"model,omitempty"`
	Effort string            `json:"effort,omitempty"`
	Env    map[string]string `json:"env,omitempty"`
}

func spec(name string, s settings, options []Option) sdk.AgentSpec {
	s.Env = map[string]string{}
	for _, set := range options {
		set(&s)
	}
	return sdk.AgentSpec{Name: name, Options: sdk.OptionsOf(s)}
}

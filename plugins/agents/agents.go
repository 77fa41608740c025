// Package agents chooses the coding agents that the plugins sandcastle-plugin-agents
// and sandcastle-plugin-builtin serve. It holds none of their code.
package agents

import (
	"maps"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// ClaudeCode is Anthropic's Claude Code. It takes [Model], [Effort], [Login] and [Env].
func ClaudeCode(options ...Option) sdk.AgentSpec {
	return spec("claude-code", settings{}, options)
}

// Codex is OpenAI's Codex CLI. It takes [Model], [Effort], [Login] and [Env].
func Codex(options ...Option) sdk.AgentSpec {
	return spec("codex", settings{}, options)
}

// OpenCode is the OpenCode CLI. It takes [Model], [Effort], [Login] and [Env].
func OpenCode(options ...Option) sdk.AgentSpec {
	return spec("opencode", settings{}, options)
}

// Pi is the pi coding agent. It takes [Model], [Effort], [Login] and [Env].
func Pi(options ...Option) sdk.AgentSpec {
	return spec("pi", settings{}, options)
}

// Gemini is Google's Gemini CLI. It takes [Model], [Login] and [Env].
func Gemini(options ...Option) sdk.AgentSpec {
	return spec("gemini", settings{}, options)
}

// Cursor is Cursor's CLI. It takes [Model] and [Env].
func Cursor(options ...Option) sdk.AgentSpec {
	return spec("cursor", settings{}, options)
}

// Copilot is GitHub's Copilot CLI. It takes [Model], [Effort] and [Env].
func Copilot(options ...Option) sdk.AgentSpec {
	return spec("copilot", settings{}, options)
}

// Command is any program, as a command for `sh -c`. It gets the prompt on its
// standard input, and its standard output is the agent's words. Exit code 75
// asks to be tried again. It takes [ReportsUsage] and [Env].
func Command(run string, options ...Option) sdk.AgentSpec {
	return spec("command", settings{Run: run}, options)
}

// Option sets an agent up. A run is refused if its agent has no such option.
type Option struct{ set func(*settings) }

// Model names the model, as the agent's own program spells it.
func Model(name string) Option {
	return Option{func(s *settings) { s.Model = name }}
}

// Effort sets how hard the model thinks, in the agent's own terms, such as "high".
func Effort(level string) Option {
	return Option{func(s *settings) { s.Effort = level }}
}

// Login lends the agent the subscription that its own program is logged in to
// on the host. The sandbox gets that login, and none of the program's settings.
func Login() Option {
	return Option{func(s *settings) { s.Login = true }}
}

// ReportsUsage says that a [Command] reports its tokens and cost, so that limits can count them.
func ReportsUsage() Option {
	return Option{func(s *settings) { s.ReportsUsage = true }}
}

// Env adds variables to the agent's environment. Later ones win.
func Env(variables map[string]string) Option {
	return Option{func(s *settings) { maps.Copy(s.Env, variables) }}
}

type settings struct {
	Run    string            `json:"run,omitempty"`
	Model  string            `json:"model,omitempty"`
	Effort string            `json:"effort,omitempty"`
	Login  bool              `json:"login,omitempty"`
	Env    map[string]string `json:"env,omitempty"`

	ReportsUsage bool `json:"reports_usage,omitempty"`
	builtinSettings
}

func spec(name string, s settings, options []Option) sdk.AgentSpec {
	s.Env = map[string]string{}
	for _, option := range options {
		if option.set != nil {
			option.set(&s)
		}
	}
	return sdk.AgentSpec{Name: name, Options: sdk.OptionsOf(s)}
}

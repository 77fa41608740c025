package agents

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Builtin is Sandcastle's own agent, which needs only a model's endpoint. It takes [Model],
// [Effort], [Env] and the options whose comments name it. To give it tools and callbacks of
// your own, import the package builtin instead.
func Builtin(options ...Option) sdk.AgentSpec {
	return spec("builtin", settings{}, options)
}

// BaseURL names the endpoint of [Builtin].
func BaseURL(url string) Option {
	return Option{func(s *settings) { s.BaseURL = url }}
}

// Protocol is "anthropic" or "openai", for an endpoint of which [Builtin] guesses wrong.
func Protocol(name string) Option {
	return Option{func(s *settings) { s.Protocol = name }}
}

// ContextWindow tells [Builtin] how many tokens its model takes.
func ContextWindow(tokens int) Option {
	return Option{func(s *settings) { s.ContextWindow = tokens }}
}

// Instructions end the system prompt of [Builtin].
func Instructions(text string) Option {
	return Option{func(s *settings) { s.Instructions = text }}
}

// OnlyTools names the tools that [Builtin] offers its model, which may be none.
func OnlyTools(names ...string) Option {
	return Option{func(s *settings) { s.OnlyTools = append([]string{}, names...) }}
}

// Rule matches calls by a glob of the tool's name, the first words of a command, or a
// glob of a path. A call must fit all of those that are set.
type Rule struct {
	Tool    string `json:"tool,omitempty"`
	Command string `json:"command,omitempty"`
	Path    string `json:"path,omitempty"`
}

// Allow adds calls that [Builtin] makes without a question.
func Allow(rules ...Rule) Option {
	return Option{func(s *settings) { s.Allow = append(s.Allow, rules...) }}
}

// Ask adds calls that [Builtin] makes only if the user approves. It beats [Allow].
func Ask(rules ...Rule) Option {
	return Option{func(s *settings) { s.Ask = append(s.Ask, rules...) }}
}

// Deny adds calls that [Builtin] never makes. It beats [Ask] and [Allow].
func Deny(rules ...Rule) Option {
	return Option{func(s *settings) { s.Deny = append(s.Deny, rules...) }}
}

type builtinSettings struct {
	BaseURL       string   `json:"base_url,omitempty"`
	Protocol      string   `json:"protocol,omitempty"`
	ContextWindow int      `json:"context_window,omitempty"`
	Instructions  string   `json:"instructions,omitempty"`
	OnlyTools     []string `json:"only_tools,omitzero"`
	Allow         []Rule   `json:"allow,omitempty"`
	Ask           []Rule   `json:"ask,omitempty"`
	Deny          []Rule   `json:"deny,omitempty"`
}

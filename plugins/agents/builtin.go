package agents

import (
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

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

// MaxOutputTokens bounds one reply of the model of [Builtin].
func MaxOutputTokens(tokens int) Option {
	return Option{func(s *settings) { s.MaxOutputTokens = tokens }}
}

// ModelRetries is how often [Builtin] makes a request again. The default is 4.
func ModelRetries(times int) Option {
	return Option{func(s *settings) { s.ModelRetries = &times }}
}

// ModelTimeout is how long the endpoint of [Builtin] may send nothing. The default is ten minutes.
func ModelTimeout(limit time.Duration) Option {
	return Option{func(s *settings) { s.ModelTimeout = limit.String() }}
}

// MaxSteps bounds the replies of [Builtin] to one prompt. The default is 1,000.
func MaxSteps(steps int) Option {
	return Option{func(s *settings) { s.MaxSteps = steps }}
}

// MaxSubagents is how many subagents of [Builtin] work at once. The default is 5.
func MaxSubagents(count int) Option {
	return Option{func(s *settings) { s.MaxSubagents = count }}
}

// Disable switches off features of [Builtin], such as "subagents".
func Disable(features ...string) Option {
	return Option{func(s *settings) { s.Disable = append(s.Disable, features...) }}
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

// DefaultPermission is "allow", "ask" or "deny", for the commands and edits of [Builtin]
// that no rule matches.
func DefaultPermission(verdict string) Option {
	return Option{func(s *settings) { s.DefaultPermission = verdict }}
}

type builtinSettings struct {
	BaseURL           string   `json:"base_url,omitempty"`
	Protocol          string   `json:"protocol,omitempty"`
	ContextWindow     int      `json:"context_window,omitempty"`
	MaxOutputTokens   int      `json:"max_output_tokens,omitempty"`
	ModelRetries      *int     `json:"model_retries,omitempty"`
	ModelTimeout      string   `json:"model_timeout,omitempty"`
	MaxSteps          int      `json:"max_steps,omitempty"`
	MaxSubagents      int      `json:"max_subagents,omitempty"`
	Disable           []string `json:"disable,omitempty"`
	Instructions      string   `json:"instructions,omitempty"`
	OnlyTools         []string `json:"only_tools,omitzero"`
	Allow             []Rule   `json:"allow,omitempty"`
	Ask               []Rule   `json:"ask,omitempty"`
	Deny              []Rule   `json:"deny,omitempty"`
	DefaultPermission string   `json:"default_permission,omitempty"`
}

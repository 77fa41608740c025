// Package vendors has what OpenCode and pi share: both work with the models of
// many vendors, name a model as vendor/model, and store logins in one format.
package vendors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// The variables that aim a vendor's models at a gateway.
const (
	AnthropicURL = "ANTHROPIC_BASE_URL"
	OpenAIURL    = "OPENAI_BASE_URL"
)

const defaultModel = "anthropic/claude-opus-4-7"

type vendor struct{ name, key, host string }

// Table lists the vendors whose keys a CLI inherits.
type Table []vendor

// NewTable takes the name of Google's key, the only one that the CLIs differ on.
func NewTable(googleKey string) Table {
	return Table{
		{"anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"},
		{"openai", "OPENAI_API_KEY", "api.openai.com"},
		{"google", googleKey, "generativelanguage.googleapis.com"},
		{"openrouter", "OPENROUTER_API_KEY", "openrouter.ai"},
		{"opencode", "OPENCODE_API_KEY", "opencode.ai"},
		{"xai", "XAI_API_KEY", "api.x.ai"},
		{"deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"},
		{"mistral", "MISTRAL_API_KEY", "api.mistral.ai"},
		{"groq", "GROQ_API_KEY", "api.groq.com"},
	}
}

// Variables are the keys and the gateways' addresses.
func (t Table) Variables() []sdk.Variable {
	variables := []sdk.Variable{{Name: AnthropicURL, Endpoint: true}, {Name: OpenAIURL, Endpoint: true}}
	for _, v := range t {
		variables = append(variables, sdk.Variable{Name: v.key, Secret: true})
	}
	return variables
}

// Hosts are the vendors' own, and those that serve ChatGPT's and Copilot's subscribers.
func (t Table) Hosts() []string {
	hosts := []string{"chatgpt.com", "api.github.com", "api.githubcopilot.com", "api.individual.githubcopilot.com"}
	for _, v := range t {
		hosts = append(hosts, v.host)
	}
	return hosts
}

// Key names the variable with the key for a [Model], or is empty for an unlisted vendor.
func (t Table) Key(model string) string {
	i := slices.IndexFunc(t, func(v vendor) bool { return v.name == vendorOf(model) })
	if i < 0 {
		return ""
	}
	return t[i].key
}

// KeyCure is the advice for a missing or rejected key.
func (t Table) KeyCure(model string) string {
	const subscription = ", or for a subscription set the option login"
	if key := t.Key(model); key != "" {
		return "Set a valid " + key + " " + cliagent.WhereToSet + subscription
	}
	return "Set the key of " + vendorOf(model) + " in .sandcastle/.env" + subscription
}

// Model turns the option into vendor/model. A name that tells its vendor needs
// no prefix, so one `--model` serves every agent.
func Model(option string) string {
	model := cmp.Or(option, defaultModel)
	family, _, _ := strings.Cut(model, "-")
	if name := map[string]string{"claude": "anthropic", "gpt": "openai", "gemini": "google"}[family]; name != "" && !strings.Contains(model, "/") {
		return name + "/" + model
	}
	return model
}

// CheckModel accepts an option that [Model] can make vendor/model of.
func CheckModel(option string) error {
	if err := cliagent.CheckModel(option, defaultModel); err != nil {
		return err
	}
	if _, name, _ := strings.Cut(Model(option), "/"); name == "" {
		return fmt.Errorf("%.80q does not name a vendor and a model; give both, as in %s", option, defaultModel)
	}
	return nil
}

func vendorOf(model string) string {
	name, _, _ := strings.Cut(model, "/")
	return name
}

// Root is a gateway's address without /v1. Tools disagree on whether the
// variable includes that, and one value has to serve them all.
func Root(address string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1")
}

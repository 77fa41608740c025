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

const defaultModel = "anthropic/claude-opus-4-7"

type vendor struct {
	name, key, header string
	// gateway is the variable that aims its models elsewhere than at url. Without one,
	// its key cannot be brokered.
	gateway, url string
	// path is what the CLIs expect after the gateway's address.
	path string
}

// Table lists the vendors whose keys a CLI inherits.
type Table []vendor

// NewTable takes what the CLIs differ on: the name of Google's key, and the version
// that Anthropic's and Mistral's addresses end in.
func NewTable(googleKey, version string) Table {
	const bearer = "Authorization"
	return Table{
		{"anthropic", "ANTHROPIC_API_KEY", "X-Api-Key", AnthropicURL, "https://api.anthropic.com", version},
		{"openai", "OPENAI_API_KEY", bearer, "OPENAI_BASE_URL", "https://api.openai.com/v1", ""},
		{"google", googleKey, "X-Goog-Api-Key", "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", "/v1beta"},
		{"openrouter", "OPENROUTER_API_KEY", bearer, "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1", ""},
		// Its models have no one base URL.
		{"opencode", "OPENCODE_API_KEY", "", "", "https://opencode.ai", ""},
		{"xai", "XAI_API_KEY", bearer, "XAI_BASE_URL", "https://api.x.ai/v1", ""},
		{"deepseek", "DEEPSEEK_API_KEY", bearer, "DEEPSEEK_BASE_URL", "https://api.deepseek.com", ""},
		{"mistral", "MISTRAL_API_KEY", bearer, mistralURL, "https://api.mistral.ai", version},
		{"groq", "GROQ_API_KEY", bearer, "GROQ_BASE_URL", "https://api.groq.com", "/openai/v1"},
	}
}

// Direct is the table with no gateway for one vendor.
func (t Table) Direct(name string) Table {
	t = slices.Clone(t)
	t[slices.IndexFunc(t, func(v vendor) bool { return v.name == name })].gateway = ""
	return t
}

// The gateways whose address may be given with or without /v1.
const (
	AnthropicURL = "ANTHROPIC_BASE_URL"
	mistralURL   = "MISTRAL_BASE_URL"
)

// Variables are the keys and the gateways' addresses.
func (t Table) Variables() (variables []sdk.Variable) {
	for _, v := range t {
		variables = append(variables, sdk.Variable{Name: v.key, Secret: true, Route: v.route()})
		if v.gateway != "" {
			variables = append(variables, sdk.Variable{Name: v.gateway, Endpoint: true})
		}
	}
	return variables
}

// Subscription is a variable for the token of an Anthropic subscription.
func (t Table) Subscription(name string) sdk.Variable {
	return sdk.Variable{Name: name, Secret: true, Route: t[0].route()}
}

func (v vendor) route() *sdk.KeyRoute {
	if v.gateway == "" {
		return nil
	}
	route := &sdk.KeyRoute{Headers: []string{v.header}, Endpoint: v.gateway, DefaultURL: v.url, UnlessOption: "login"}
	if v.gateway == AnthropicURL {
		// By this start pi knows a subscription's token, which it sends in the other header.
		route.Prefix, route.Headers = "sk-ant-oat", append(route.Headers, "Authorization")
	}
	return route
}

// Gateways are the base URLs that env sets, by vendor, as the CLI expects them.
func (t Table) Gateways(env map[string]string) map[string]string {
	gateways := map[string]string{}
	for _, v := range t {
		address := strings.TrimRight(env[v.gateway], "/")
		if v.gateway == AnthropicURL || v.gateway == mistralURL {
			address = root(address)
		}
		if address != "" {
			gateways[v.name] = strings.TrimSuffix(address, v.path) + v.path
		}
	}
	return gateways
}

// Hosts are the vendors' own, and those that serve ChatGPT's and Copilot's subscribers.
func (t Table) Hosts() []string {
	hosts := []string{"chatgpt.com", "api.github.com", "api.githubcopilot.com", "api.individual.githubcopilot.com"}
	for _, v := range t {
		host, _, _ := strings.Cut(strings.TrimPrefix(v.url, "https://"), "/")
		hosts = append(hosts, host)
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

// root is a gateway's address without /v1. Tools disagree on whether the
// variable includes that, and one value has to serve them all.
func root(address string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1")
}

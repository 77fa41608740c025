package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Protocol is a wire protocol.
type Protocol string

// The protocols.
const (
	Anthropic Protocol = "anthropic"
	OpenAI    Protocol = "openai"
)

const (
	defaultModel   = "claude-opus-4-7"
	defaultRetries = 4
	defaultTimeout = 10 * time.Minute
	usualOutput    = 32_000
	smallestWindow = 4_000
)

type vendor struct {
	host, keyVariable string
	window            int
	efforts           []string
}

var vendors = map[Protocol]vendor{
	Anthropic: {"api.anthropic.com", "ANTHROPIC_API_KEY", 200_000, []string{"low", "medium", "high", "xhigh", "max"}},
	OpenAI:    {"api.openai.com", "OPENAI_API_KEY", 128_000, []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}},
}

// Config is what builtin.Model describes.
type Config struct {
	Name, BaseURL, APIKey, Effort  string
	Protocol                       Protocol
	ContextWindow, MaxOutputTokens int
	Retries                        *int
	Timeout                        time.Duration
	Transport                      http.RoundTripper

	noCache bool
	base    *url.URL
}

// Check judges the settings that are given, without the environment.
func (c Config) Check() error {
	if _, known := vendors[c.Protocol]; !known && c.Protocol != "" {
		return fmt.Errorf("the protocol %.40q is not known: give anthropic or openai", c.Protocol)
	}
	if efforts := vendors[cmp.Or(c.Protocol, OpenAI)].efforts; c.Effort != "" && !slices.Contains(efforts, c.Effort) {
		return fmt.Errorf("the effort %.40q is not known: give one of %s", c.Effort, strings.Join(efforts, ", "))
	}
	switch {
	case c.ContextWindow != 0 && c.ContextWindow < smallestWindow:
		return fmt.Errorf("a context window of %d tokens is too small: give at least %d", c.ContextWindow, smallestWindow)
	case c.MaxOutputTokens < 0, c.Timeout < 0, c.Retries != nil && *c.Retries < 0:
		return errors.New("the model's output tokens, timeout and retries cannot be negative")
	case c.ContextWindow != 0 && c.MaxOutputTokens > c.ContextWindow*3/4:
		return fmt.Errorf("replies of %d tokens leave too little of a context window of %d: give at most three quarters of it", c.MaxOutputTokens, c.ContextWindow)
	case c.BaseURL == "":
		return nil
	}
	_, err := parseURL(c.BaseURL)
	return err
}

func parseURL(text string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(text))
	// The text is not repeated, since it may hold a password.
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil {
		return nil, errors.New("the model's base URL must start with http:// or https:// and have no user or password, as in http://localhost:11434/v1")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	return base, nil
}

// resolve fills in all that was left out.
func (c Config) resolve(getenv func(string) string) (Config, error) {
	c.Name, c.BaseURL = cmp.Or(c.Name, getenv("LLM_MODEL")), cmp.Or(c.BaseURL, getenv("LLM_BASE_URL"))
	if err := c.Check(); err != nil {
		return c, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	c.base, _ = parseURL(c.BaseURL) // Check has judged it; nil if there is none.
	c.Protocol = cmp.Or(c.Protocol, guessProtocol(c.base, c.Name))
	maker := vendors[c.Protocol]
	c.base = root(cmp.Or(c.base, &url.URL{Scheme: "https", Host: maker.host}), c.Protocol)
	c.ContextWindow = cmp.Or(c.ContextWindow, maker.window)
	if c.atVendor() && c.Protocol == Anthropic {
		c.Name = cmp.Or(c.Name, defaultModel)
	}
	c.APIKey = cmp.Or(c.APIKey, getenv("LLM_API_KEY"))
	// A vendor's key goes to that vendor alone.
	if c.atVendor() {
		c.APIKey = cmp.Or(c.APIKey, getenv(maker.keyVariable))
	}
	c.APIKey = strings.TrimSpace(c.APIKey)
	c.Timeout, c.Retries = cmp.Or(c.Timeout, defaultTimeout), cmp.Or(c.Retries, new(defaultRetries))

	switch err := c.Check(); {
	case err != nil:
		return c, sdk.Failf(sdk.FailureInvalid, "%v", err)
	case c.Name == "":
		return c, sdk.Failf(sdk.FailureInvalid, "no model is named for %s: give the option model, or set LLM_MODEL", c.base.Host)
	case c.APIKey == "" && c.atVendor():
		return c, sdk.Failf(sdk.FailureLogin, "there is no key for %s: set LLM_API_KEY or %s, or name another endpoint with LLM_BASE_URL and LLM_MODEL", maker.host, maker.keyVariable)
	case strings.ContainsFunc(c.APIKey, func(r rune) bool { return r < ' ' || r > '~' }):
		return c, sdk.Failf(sdk.FailureLogin, "the model's key has a line break or another character that no key has: set LLM_API_KEY again")
	}
	return c, nil
}

func (c Config) atVendor() bool {
	return c.base.Scheme == "https" && c.base.Host == vendors[c.Protocol].host
}

// outputRoom is the part of the window that is kept free for the reply.
func (c Config) outputRoom() int {
	return cmp.Or(c.MaxOutputTokens, min(usualOutput, c.ContextWindow/4))
}

func guessProtocol(base *url.URL, name string) Protocol {
	claude := strings.HasPrefix(name, "claude")
	switch {
	case base == nil && (claude || name == ""):
		return Anthropic
	case base == nil, strings.HasSuffix(base.Path, "/chat/completions"):
		return OpenAI
	case base.Host == vendors[Anthropic].host, strings.Contains(base.Path, "/anthropic"), strings.HasSuffix(base.Path, "/messages"), claude && base.Path == "":
		return Anthropic
	}
	return OpenAI
}

// root takes a URL as any vendor's manual spells it, and gives what the SDK adds its own path to.
func root(base *url.URL, protocol Protocol) *url.URL {
	switch {
	case protocol == Anthropic:
		base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/messages"), "/v1")
	case base.Path == "":
		base.Path = "/v1"
	default:
		base.Path = strings.TrimSuffix(base.Path, "/chat/completions")
	}
	base.Path += "/"
	return base
}

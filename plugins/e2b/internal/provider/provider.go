// Package provider holds what sets E2B apart from other hosted services.
package provider

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const defaultDomain = "e2b.app"

var domain = regexp.MustCompile(`^([\w-]+\.)*[A-Za-z][\w-]*$`)

// E2B is the service.
var E2B = cloud.Kind[options]{
	Name:     "e2b",
	Summary:  "an E2B sandbox, with the work synced in and out",
	Title:    "E2B",
	Denies:   true,
	HostEnv:  []string{"E2B_API_KEY", "E2B_DOMAIN", "E2B_API_URL", "E2B_SANDBOX_URL"},
	Limit:    "E2B allows 1 hour on the Hobby plan, and 24 hours on Pro",
	Validate: validate,
	Open:     open,
}

func open(config sdk.Config[options]) (cloud.Service, error) {
	env := config.HostEnv
	key := strings.TrimSpace(env["E2B_API_KEY"])
	if key == "" {
		return nil, sdk.Failf(sdk.FailureLogin, "E2B needs a key: set E2B_API_KEY")
	}
	for _, name := range []string{"E2B_API_URL", "E2B_SANDBOX_URL"} {
		if err := cloud.CheckEndpoint(name, env[name]); env[name] != "" && err != nil {
			return nil, err
		}
	}
	s := &service{options: config.Options.Options, domain: env["E2B_DOMAIN"], gateway: env["E2B_SANDBOX_URL"]}
	if s.domain != "" && !domain.MatchString(s.domain) {
		return nil, sdk.Failf(sdk.FailureInvalid, "E2B_DOMAIN must be a bare domain, such as %s", defaultDomain)
	}
	s.api = &cloud.API{
		Title: "E2B", Base: cmp.Or(s.options.Endpoint, env["E2B_API_URL"], "https://api."+cmp.Or(s.domain, defaultDomain)),
		Header: http.Header{"X-Api-Key": {key}}, Secrets: []string{key}, LoginCure: "check E2B_API_KEY",
	}
	// Not the default domain: a repository that is meant for one's own E2B must not go there.
	if s.domain = cmp.Or(s.domain, domainOf(s.api.Base)); s.domain == "" && s.gateway == "" {
		return nil, sdk.Failf(sdk.FailureInvalid, "the sandboxes of the E2B at %s need an address too: set E2B_DOMAIN or E2B_SANDBOX_URL", s.api.Base)
	}
	return s, nil
}

// domainOf is empty unless the API is at api.DOMAIN.
func domainOf(endpoint string) string {
	if address, err := url.Parse(endpoint); err == nil {
		if rest, ok := strings.CutPrefix(address.Host, "api."); ok {
			return rest
		}
	}
	return ""
}

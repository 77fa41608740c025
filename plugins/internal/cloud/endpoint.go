package cloud

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// CheckEndpoint refuses an address at which a key would not be safe. What is the
// option or variable that gave it.
func CheckEndpoint(what, endpoint string) error {
	u, err := url.Parse(endpoint)
	if err == nil && u.Host != "" && u.User == nil && !strings.ContainsAny(endpoint, "?#") {
		ip, _ := netip.ParseAddr(u.Hostname())
		if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
			return nil
		}
	}
	return sdk.Failf(sdk.FailureInvalid, "%s must be an https address, or an http one on this machine, with no user or query", what)
}

// EndpointPowers judges an option named endpoint, to which the secret would go.
func EndpointPowers(endpoint, secret string) ([]string, error) {
	if endpoint == "" {
		return nil, nil
	}
	if err := CheckEndpoint("the option endpoint", endpoint); err != nil {
		return nil, err
	}
	return []string{fmt.Sprintf("send %s and the repository to %s", secret, endpoint)}, nil
}

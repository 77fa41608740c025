package provider

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/e2b"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var domain = regexp.MustCompile(`^([\w-]+\.)*[A-Za-z][\w-]*$`)

// options adds those that other providers have, so that asking for one gets the cure.
type options struct {
	e2b.Options
	Image  string  `json:"image,omitempty" jsonschema:"refused: it belongs to the template"`
	CPUs   float64 `json:"cpus,omitempty" jsonschema:"refused: they belong to the template"`
	Memory string  `json:"memory,omitempty" jsonschema:"refused: it belongs to the template"`
}

func validate(config sdk.Config[options]) ([]string, error) {
	if err := check(config.Options); err != nil {
		return nil, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	return cloud.EndpointPowers(config.Options.Endpoint, "your E2B key")
}

func check(o options) error {
	switch {
	case o.Image != "" || o.CPUs != 0 || o.Memory != "":
		return errors.New("at E2B the image, cpus and memory belong to a template: build one that has them, and name it in the option template")
	case o.Template != "" && o.Snapshot != "":
		return errors.New("a snapshot has its own template: give template or snapshot, not both")
	case !slices.Contains([]string{"", "open", "none"}, o.Network):
		return fmt.Errorf("network is %q: give open or none, or list what may be reached in allow", o.Network)
	case o.Network != "" && len(o.Allow)+len(o.Deny) > 0:
		return errors.New("allow and deny each take the place of network: give one of the three")
	case len(o.Allow) > 0 && len(o.Deny) > 0:
		return errors.New("at E2B allow beats deny, so deny would do nothing: give one or the other")
	}
	for _, entry := range o.Allow {
		if !isAddress(entry) && !domain.MatchString(strings.TrimPrefix(entry, "*.")) {
			return fmt.Errorf("%q in allow is neither a domain, such as *.example.com, nor an address or range, such as 192.0.2.0/24", entry)
		}
	}
	for _, entry := range o.Deny {
		if !isAddress(entry) {
			return fmt.Errorf("%q in deny is not an address or range, such as 192.0.2.0/24: E2B cannot deny a domain", entry)
		}
	}
	return nil
}

func isAddress(text string) bool {
	_, addressErr := netip.ParseAddr(text)
	_, rangeErr := netip.ParsePrefix(text)
	return addressErr == nil || rangeErr == nil
}

type policy struct {
	AllowOut []string `json:"allowOut,omitempty"`
	DenyOut  []string `json:"denyOut,omitempty"`
	// AllowPublicTraffic is true if it is left out.
	AllowPublicTraffic bool `json:"allowPublicTraffic"`
}

// policyOf gives the narrower of what the options and the host ask for.
func policyOf(o e2b.Options, mode sdk.NetworkMode) policy {
	p := policy{DenyOut: []string{"0.0.0.0/0"}, AllowPublicTraffic: o.PublicPorts}
	switch {
	case mode == sdk.NetworkNone || o.Network == "none":
	case len(o.Allow) > 0:
		p.AllowOut = o.Allow
	default:
		p.DenyOut = o.Deny
	}
	return p
}

package provider

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/vercel"
)

const maxPorts = 15

var domain = regexp.MustCompile(`^[A-Za-z0-9*_.-]*[A-Za-z*][A-Za-z0-9-]*$`)

func validate(config sdk.Config[vercel.Options]) ([]string, error) {
	if err := check(config.Options); err != nil {
		return nil, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	return cloud.EndpointPowers(config.Options.Endpoint, "your Vercel token")
}

func check(o vercel.Options) error {
	switch {
	case o.Image != "" && o.Snapshot != "":
		return errors.New("a snapshot has its own image: give image or snapshot, not both")
	case o.CPUs < 0:
		return fmt.Errorf("cpus is %d: give 1 or more", o.CPUs)
	case !slices.Contains([]string{"", "open", "none"}, o.Network):
		return fmt.Errorf("network is %q: give open or none, or list what may be reached in allow", o.Network)
	case o.Network != "" && len(o.Allow) > 0:
		return errors.New("allow is all that may be reached: give it or network, not both")
	case len(o.Deny) > 0 && len(o.Allow) == 0:
		return errors.New(`deny takes ranges out of allow: add that, such as allow = ["*"]`)
	case len(o.Ports) > maxPorts:
		return fmt.Errorf("ports has %d entries, and Vercel allows %d", len(o.Ports), maxPorts)
	}
	for _, port := range o.Ports {
		if port < 1 || port > math.MaxUint16 {
			return fmt.Errorf("%d in ports is no port: give one from 1 to %d", port, math.MaxUint16)
		}
	}
	for _, entry := range o.Allow {
		if !isRange(entry) && !domain.MatchString(entry) {
			return fmt.Errorf("%q in allow is neither a domain, such as *.example.com, nor a range, such as 192.0.2.1/32", entry)
		}
	}
	for _, entry := range o.Deny {
		if !isRange(entry) {
			return fmt.Errorf("%q in deny is not a range, such as 10.0.0.0/8: Vercel cannot deny a domain", entry)
		}
	}
	return nil
}

func isRange(text string) bool {
	_, err := netip.ParsePrefix(text)
	return err == nil
}

type policy struct {
	Mode    string   `json:"mode,omitempty"`
	Allow   []string `json:"allow,omitempty"`
	Subnets struct {
		Allow []string `json:"allow,omitempty"`
		Deny  []string `json:"deny,omitempty"`
	} `json:"subnets,omitzero"`
}

// policyOf gives the narrower of what the options and the host ask for.
func policyOf(o vercel.Options, mode sdk.NetworkMode) (p policy) {
	switch {
	case mode == sdk.NetworkNone || o.Network == "none":
		return policy{Mode: "deny-all"}
	case len(o.Allow) == 0:
		return policy{Mode: "allow-all"}
	}
	p.Subnets.Deny = o.Deny
	for _, entry := range o.Allow {
		if isRange(entry) {
			p.Subnets.Allow = append(p.Subnets.Allow, entry)
		} else {
			p.Allow = append(p.Allow, entry)
		}
	}
	return p
}

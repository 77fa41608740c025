package provider

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/e2b"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// options adds those that other providers have, so that asking for one gets the cure.
type options struct {
	e2b.Options
	Image  string  `json:"image,omitempty" jsonschema:"refused: it belongs to the template"`
	CPUs   float64 `json:"cpus,omitempty" jsonschema:"refused: they belong to the template"`
	Memory string  `json:"memory,omitempty" jsonschema:"refused: it belongs to the template"`
}

func validate(config sdk.Config[options]) ([]string, error) {
	o := config.Options
	powers, err := cloud.EndpointPowers(o.Endpoint, "your E2B key")
	if o.PublicPorts {
		powers = append(powers, cloud.PublicPorts)
	}
	return powers, cmp.Or(check(o), err)
}

func check(o options) error {
	switch {
	case o.Image != "" || o.CPUs != 0 || o.Memory != "":
		return errors.New("at E2B the image, cpus and memory belong to a template: build one that has them, and name it in the option template")
	case o.Template != "" && o.Snapshot != "":
		return errors.New("a snapshot has its own template: give template or snapshot, not both")
	case len(o.Allow) > 0 && len(o.Deny) > 0:
		return errors.New("at E2B allow beats deny, so deny would do nothing: give one or the other")
	}
	_, err := policyOf(o.Options, cloud.Asked{})
	return err
}

type policy struct {
	AllowOut []string `json:"allowOut,omitempty"`
	DenyOut  []string `json:"denyOut,omitempty"`
	// AllowPublicTraffic is true if it is left out.
	AllowPublicTraffic bool `json:"allowPublicTraffic"`
}

func policyOf(o e2b.Options, asked cloud.Asked) (policy, error) {
	n, err := cloud.NetworkOf(o.Network, o.Allow, o.Deny, asked)
	p := policy{AllowOut: slices.Concat(n.Domains, n.Ranges), DenyOut: n.Denied, AllowPublicTraffic: o.PublicPorts}
	if n.None || len(p.AllowOut) > 0 {
		p.DenyOut = []string{"0.0.0.0/0"}
	}
	return p, err
}

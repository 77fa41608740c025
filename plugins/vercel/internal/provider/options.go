package provider

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/vercel"
)

const maxPorts = 15

func validate(config sdk.Config[vercel.Options]) ([]string, error) {
	o := config.Options
	powers, err := cloud.EndpointPowers(o.Endpoint, "your Vercel token")
	if o.Team != "" {
		powers = append(powers, fmt.Sprintf("make sandboxes in the Vercel team %q", o.Team))
	}
	if o.Project != "" {
		powers = append(powers, fmt.Sprintf("make sandboxes in the Vercel project %q", o.Project))
	}
	if len(o.Ports) > 0 {
		powers = append(powers, fmt.Sprint(cloud.PublicPorts, " ", o.Ports))
	}
	return powers, cmp.Or(check(o), err)
}

func check(o vercel.Options) error {
	switch {
	case o.Image != "" && o.Snapshot != "":
		return errors.New("a snapshot has its own image: give image or snapshot, not both")
	case o.CPUs < 0:
		return fmt.Errorf("cpus is %d: give 1 or more", o.CPUs)
	case len(o.Deny) > 0 && len(o.Allow) == 0:
		return errors.New(`deny takes ranges out of allow: add that, such as allow = ["*"]`)
	case len(o.Ports) > maxPorts:
		return fmt.Errorf("ports has %d entries, and Vercel allows %d: give fewer", len(o.Ports), maxPorts)
	}
	for _, port := range o.Ports {
		if port < 1 || port > math.MaxUint16 {
			return fmt.Errorf("%d in ports is no port: give one from 1 to %d", port, math.MaxUint16)
		}
	}
	_, err := policyOf(o, cloud.Asked{})
	return err
}

type policy struct {
	Mode    string   `json:"mode,omitempty"`
	Allow   []string `json:"allow,omitempty"`
	Subnets struct {
		Allow []string `json:"allow,omitempty"`
		Deny  []string `json:"deny,omitempty"`
	} `json:"subnets,omitzero"`
}

func policyOf(o vercel.Options, asked cloud.Asked) (p policy, err error) {
	n, err := cloud.NetworkOf(o.Network, o.Allow, o.Deny, asked)
	switch {
	case n.None:
		p.Mode = "deny-all"
	case n.Public: // Vercel denies what is not listed, and knows a domain only in TLS.
		n.Domains, n.Ranges = []string{"*"}, []string{"0.0.0.0/0"}
	case len(n.Domains)+len(n.Ranges) == 0:
		p.Mode = "allow-all"
	}
	p.Allow, p.Subnets.Allow, p.Subnets.Deny = n.Domains, n.Ranges, n.Denied
	return p, err
}

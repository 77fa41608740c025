// Package e2b chooses the sandbox provider that runs each agent in an E2B
// sandbox. The provider itself is the program sandcastle-plugin-e2b.
package e2b

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options set the sandbox up. The zero value runs E2B's base template, with the
// key in E2B_API_KEY.
type Options struct {
	// Template also decides the processors and memory. It excludes Snapshot.
	Template string `json:"template,omitempty" jsonschema:"the name or id of a template, which sets the image, processors and memory; by default base"`
	Snapshot string `json:"snapshot,omitempty" jsonschema:"the id of a snapshot to start from, instead of a template"`
	// Env is set for each command, and is never part of the sandbox's record.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`

	// Network is "open" (the default) or "none". It, Allow and Deny exclude each other.
	Network string `json:"network,omitempty" jsonschema:"open (the default) or none"`
	// Allow, if set, is all that the sandbox may reach: domains, addresses and CIDR ranges.
	Allow []string `json:"allow,omitempty" jsonschema:"the only domains, addresses and CIDR ranges that it may reach"`
	// Deny has the addresses and CIDR ranges that it may not reach.
	Deny []string `json:"deny,omitempty" jsonschema:"addresses and CIDR ranges that it may not reach"`
	// PublicPorts lets anyone who knows the sandbox's URL reach all its ports.
	PublicPorts bool `json:"public_ports,omitempty" jsonschema:"let anyone who has the URL reach its ports, with no token"`

	// Endpoint is sent the key, and says where the repository goes.
	Endpoint string `json:"endpoint,omitempty" jsonschema:"the API's address, by default E2B_API_URL or https://api.e2b.app"`
}

// New chooses the e2b provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "e2b", Options: sdk.OptionsOf(options)}
}

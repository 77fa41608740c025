// Package daytona chooses the sandbox provider that runs each agent in a Daytona
// sandbox. The provider itself is the program sandcastle-plugin-daytona.
package daytona

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options set the sandbox up. The zero value runs Daytona's default snapshot, in
// the account that the host's variables name.
type Options struct {
	// Image is one that Daytona can pull. It excludes Snapshot.
	Image    string `json:"image,omitempty" jsonschema:"a container image that Daytona can pull"`
	Snapshot string `json:"snapshot,omitempty" jsonschema:"the name or id of a snapshot to start from, instead of an image"`
	// CPUs, Memory and Disk need Image, since a snapshot has its own. The sizes are
	// whole gigabytes, such as "4g".
	CPUs   int    `json:"cpus,omitempty" jsonschema:"how many processors it has; needs image"`
	Memory string `json:"memory,omitempty" jsonschema:"how much memory it has, in whole gigabytes such as 4g; needs image"`
	Disk   string `json:"disk,omitempty" jsonschema:"how large its disk is, in whole gigabytes such as 10g; needs image"`
	// Region overrides DAYTONA_TARGET.
	Region string `json:"region,omitempty" jsonschema:"where it runs, such as eu; by default DAYTONA_TARGET"`
	// Env is set for each command, and is never part of the sandbox's record.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`

	// Network is "open" (the default) or "none".
	Network string `json:"network,omitempty" jsonschema:"open (the default) or none"`
	// Allow, if set, is all that the sandbox may reach: domains, or addresses and CIDR ranges.
	Allow []string `json:"allow,omitempty" jsonschema:"the only domains, or addresses and CIDR ranges that it may reach"`
	// PublicPorts lets anyone who has a port's URL open it, with no token.
	PublicPorts bool `json:"public_ports,omitempty" jsonschema:"whether anyone who has a port's URL may open it"`

	// Endpoint overrides DAYTONA_API_URL, and is sent the key and the repository.
	Endpoint string `json:"endpoint,omitempty" jsonschema:"the API's address, by default DAYTONA_API_URL or https://app.daytona.io/api"`
}

// New chooses the daytona provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "daytona", Options: sdk.OptionsOf(options)}
}

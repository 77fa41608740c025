// Package vercel chooses the sandbox provider that runs each agent in a Vercel
// Sandbox. The provider itself is the program sandcastle-plugin-vercel.
package vercel

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options set the sandbox up. The zero value runs Vercel's default image, in the
// project that the host's variables name.
type Options struct {
	// Team and Project are ids, and override VERCEL_TEAM_ID and VERCEL_PROJECT_ID.
	Team    string `json:"team,omitempty" jsonschema:"the team's id, by default VERCEL_TEAM_ID"`
	Project string `json:"project,omitempty" jsonschema:"the project's id, by default VERCEL_PROJECT_ID"`

	// Image is in Vercel's own registry. It excludes Snapshot.
	Image    string `json:"image,omitempty" jsonschema:"an image in Vercel's registry, by default its universal one"`
	Snapshot string `json:"snapshot,omitempty" jsonschema:"the id of a snapshot to start from, instead of an image"`
	// CPUs each come with 2 GiB of memory.
	CPUs   int    `json:"cpus,omitempty" jsonschema:"how many processors it has, each with 2 GiB of memory"`
	Region string `json:"region,omitempty" jsonschema:"where it runs, such as iad1"`
	// Env is set for each command, and is never part of the sandbox's record.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`

	// Network is "open" (the default) or "none".
	Network string `json:"network,omitempty" jsonschema:"open (the default) or none"`
	// Allow, if set, is all that the sandbox may reach: domains, addresses and CIDR ranges.
	Allow []string `json:"allow,omitempty" jsonschema:"the only domains, addresses and CIDR ranges that it may reach"`
	// Deny has addresses and CIDR ranges that are left out of Allow.
	Deny []string `json:"deny,omitempty" jsonschema:"addresses and CIDR ranges to leave out of allow"`
	// Ports each get a public URL.
	Ports []int `json:"ports,omitempty" jsonschema:"up to 15 ports, which each get a public URL"`

	// Endpoint is sent the token and the repository.
	Endpoint string `json:"endpoint,omitempty" jsonschema:"the API's address, by default https://vercel.com/api"`
}

// New chooses the vercel provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "vercel", Options: sdk.OptionsOf(options)}
}

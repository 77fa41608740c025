// Package apple chooses the sandbox provider that runs each agent in a virtual
// machine of its own, through Apple's `container` program on macOS. The provider
// itself is the program sandcastle-plugin-apple.
package apple

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options set the container up. The zero value runs the repository's own image
// as the host's user.
type Options struct {
	// Image is never pulled. The default is sandcastle:<repository folder>.
	Image string `json:"image,omitempty" jsonschema:"the image, by default sandcastle:<repository folder>"`
	// UID and GID default to the host user's. The agent is never root.
	UID *int `json:"uid,omitempty" jsonschema:"the agent's user id, by default the host user's"`
	GID *int `json:"gid,omitempty" jsonschema:"the agent's group id, by default the host user's"`

	Mounts []Mount `json:"mounts,omitempty" jsonschema:"host files and folders to share"`
	// Env is set for each command, and is never part of the container's config.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`
	// Network is "none" or the name of one made with `container network create`.
	Network string `json:"network,omitempty" jsonschema:"none, or the name of a network"`
	// DNS has the addresses of name servers, for sandboxes and for builds.
	DNS []string `json:"dns,omitempty" jsonschema:"the addresses of name servers"`

	// CPUs are whole, and default to the setting of `container` itself.
	CPUs int `json:"cpus,omitempty" jsonschema:"how many processors it has"`
	// Memory is a size such as "512m". The default is "4g".
	Memory string `json:"memory,omitempty" jsonschema:"how much memory it has, by default 4g"`
}

// Mount shares a host file or folder with the container.
type Mount struct {
	// Host is absolute, starts with ~, or is relative to the repository.
	Host string `json:"host" jsonschema:"a file or folder: absolute, under ~, or relative to the repository"`
	// Sandbox is absolute, starts with ~, or is relative to the workspace.
	Sandbox  string `json:"sandbox" jsonschema:"where it appears: absolute, under ~, or relative to the workspace"`
	ReadOnly bool   `json:"readonly,omitempty" jsonschema:"the sandbox cannot change it"`
}

// New chooses the apple provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "apple", Options: sdk.OptionsOf(options)}
}

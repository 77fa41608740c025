// Package docker chooses the sandbox provider that runs each agent in a Docker
// container. The provider itself is the program sandcastle-plugin-docker, so
// importing this package links no Docker client.
package docker

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options set the container up. The zero value runs the repository's own image
// as the host's user.
type Options struct {
	// Image is never pulled. The default is sandcastle:<repository folder>.
	Image string `json:"image,omitempty" jsonschema:"the image, by default sandcastle:<repository folder>"`
	// UID and GID default to the container user that maps to the host's.
	UID *int `json:"uid,omitempty" jsonschema:"the agent's user id, by default the host user's"`
	GID *int `json:"gid,omitempty" jsonschema:"the agent's group id, by default the host user's"`

	Mounts []Mount `json:"mounts,omitempty" jsonschema:"host files and folders to share"`
	// SELinuxLabel is "z" (the default), "Z" or "off". It matters only to an
	// engine that uses SELinux.
	SELinuxLabel string `json:"selinux_label,omitempty" jsonschema:"how shared files are labelled: z (the default), Z or off"`
	// Env is set for each command, and is never part of the container's config.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`
	// Network is "none", "host" or the name of one of the engine's networks.
	Network string `json:"network,omitempty" jsonschema:"none, host, or the name of a network"`

	CPUs float64 `json:"cpus,omitempty" jsonschema:"how many processors it may use, such as 1.5"`
	// Memory is a size such as "512m" or "4g".
	Memory string `json:"memory,omitempty" jsonschema:"how much memory it may use, such as 4g"`
	Pids   int    `json:"pids,omitempty" jsonschema:"how many processes and threads it may have"`
	// ReadOnly leaves only the workspace, the home, /tmp and mounts writable.
	ReadOnly bool `json:"read_only,omitempty" jsonschema:"make the image's files read-only, except the home and /tmp"`
	// Tmpfs lists folders in memory, each PATH or PATH:OPTIONS.
	Tmpfs []string `json:"tmpfs,omitempty" jsonschema:"folders in memory, such as /scratch:size=1g"`

	// Groups are further groups of the agent's user, by name or number.
	Groups []string `json:"groups,omitempty" jsonschema:"further groups, by name or number"`
	// Devices are each HOST[:SANDBOX][:PERMISSIONS].
	Devices []string `json:"devices,omitempty" jsonschema:"host devices, such as /dev/kvm"`
	CapAdd  []string `json:"cap_add,omitempty" jsonschema:"further Linux capabilities, such as SYS_PTRACE"`
	// Runtime names one of the engine's OCI runtimes.
	Runtime string `json:"runtime,omitempty" jsonschema:"one of the engine's OCI runtimes, such as runsc"`
}

// Mount shares a host file or folder with the container.
type Mount struct {
	// Host is absolute, starts with ~, or is relative to the repository.
	Host string `json:"host" jsonschema:"a file or folder: absolute, under ~, or relative to the repository"`
	// Sandbox is absolute, starts with ~, or is relative to the workspace.
	Sandbox  string `json:"sandbox" jsonschema:"where it appears: absolute, under ~, or relative to the workspace"`
	ReadOnly bool   `json:"readonly,omitempty" jsonschema:"the sandbox cannot change it"`
}

// New chooses the docker provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "docker", Options: sdk.OptionsOf(options)}
}

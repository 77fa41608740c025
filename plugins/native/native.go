// Package native chooses the default sandbox: Linux namespaces around the host's
// own programs, with no daemon, image or root. The provider itself is the program
// sandcastle-plugin-native.
package native

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options set the sandbox up. The zero value is ready to use.
type Options struct {
	// Env is added to the environment of every command.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`
	// Mounts share more of the host, up to 256 files and folders.
	Mounts []Mount `json:"mounts,omitempty" jsonschema:"host files and folders to share"`

	CPUs float64 `json:"cpus,omitempty" jsonschema:"how many processors it may use, such as 1.5"`
	// Memory is a size such as "512m" or "4g".
	Memory string `json:"memory,omitempty" jsonschema:"how much memory it may use, such as 4g"`
	Pids   int    `json:"pids,omitempty" jsonschema:"how many processes and threads it may have"`
}

// Mount shares a host file or folder with the sandbox.
type Mount struct {
	// Host is absolute, starts with ~, or is relative to the repository.
	Host string `json:"host" jsonschema:"a file or folder: absolute, under ~, or relative to the repository"`
	// Sandbox is absolute, starts with ~, or is relative to the workspace.
	Sandbox  string `json:"sandbox" jsonschema:"where it appears: absolute, under ~, or relative to the workspace"`
	ReadOnly bool   `json:"readonly,omitempty" jsonschema:"the sandbox cannot change it"`
}

// New chooses the native provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "native", Options: sdk.OptionsOf(options)}
}

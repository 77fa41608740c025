// Package native chooses the default sandbox: Linux namespaces around the host's
// own programs, with no daemon, image or root.
package native

import (
	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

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

// Mount shares the file or folder Host at the path Sandbox, writable unless
// ReadOnly. Either path may start with ~; a relative one starts from the
// repository or the workspace.
type Mount = docker.Mount

// New chooses the native sandbox.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "native", Options: sdk.OptionsOf(options)}
}

// Package none chooses no sandbox at all: commands run on the host, with all of
// the user's powers. Only interactive use accepts it.
package none

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options set the provider up. The zero value is ready to use.
type Options struct {
	// Env is added to the environment of every command.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`
}

// New chooses to run without a sandbox.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "none", Options: sdk.OptionsOf(options)}
}

// Package remote chooses the sandbox provider that runs each agent on another machine,
// through the bridge of its `sandcastle serve`. The provider itself is the program
// sandcastle-plugin-remote.
package remote

import "github.com/sandcastle-go/sandcastle/plugins/sdk"

// Options say which server to use. Its token is in SANDCASTLE_REMOTE_TOKEN. The zero
// value uses the default sandbox of the server at SANDCASTLE_REMOTE_URL.
type Options struct {
	// Endpoint is sent the token, and says where the repository goes.
	Endpoint string `json:"endpoint,omitempty" jsonschema:"the address that sandcastle serve printed, by default SANDCASTLE_REMOTE_URL"`
	// Profile is one of the server's. It decides the provider, the image and the limits.
	Profile string `json:"profile,omitempty" jsonschema:"a profile in the server's config, which chooses the sandbox there"`
	// Env is set for each command, and is never part of the sandbox's record.
	Env map[string]string `json:"env,omitempty" jsonschema:"variables for every command"`

	// CAFile takes the place of the system's authorities. It is absolute, starts with ~,
	// or is relative to the repository.
	CAFile string `json:"ca_file,omitempty" jsonschema:"a PEM file with the certificate of the server or of its authority"`
	// AllowPlaintext is for a network that encrypts by itself, such as a VPN.
	AllowPlaintext bool `json:"allow_plaintext,omitempty" jsonschema:"allow an http address on another machine, which gets the token and the repository unencrypted"`
}

// New chooses the remote provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "remote", Options: sdk.OptionsOf(options)}
}

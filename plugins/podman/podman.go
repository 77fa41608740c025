// Package podman chooses the sandbox provider that runs each agent in a Podman
// container. The provider itself is the program sandcastle-plugin-podman, so
// importing this package links no engine's client.
package podman

import (
	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Options set the container up, and are Docker's. Under a rootless Podman, UID
// and GID default to the image's user, and stand for the host's user whatever they are.
type Options = docker.Options

// Mount shares a host file or folder with the container.
type Mount = docker.Mount

// New chooses the podman provider with these options.
func New(options Options) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: "podman", Options: sdk.OptionsOf(options)}
}

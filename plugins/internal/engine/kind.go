// Package engine makes sandboxes from the containers of any engine that serves
// Docker's API.
//
// A sandbox is one container whose first process is the guest, reached over the
// container's standard streams. The engine ends and removes the container when
// that connection closes, so nothing outlives the plugin. In a detached
// container that guest only waits, and each connection starts another beside it.
package engine

import (
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	home      = "/home/agent"
	workspace = home + "/workspace"
)

type config = sdk.Config[docker.Options]

// Kind is what differs between engines.
type Kind struct {
	// Name is the provider's, and that of the engine's own command.
	Name    string
	Summary string
	// HostEnv names the variables that Locate reads, and HOME.
	HostEnv []string
	// Locate finds the engine's address.
	Locate func(ctx context.Context, env map[string]string) (Endpoint, error)
	// Podman is set for an engine that also serves Podman's own API, and can map
	// the host's user onto any user of a container.
	Podman bool
	// DownCure and DeniedCure say what to do when the engine does not answer, and
	// when the user may not open its socket.
	DownCure, DeniedCure string
}

// Provider returns the sandbox provider for this kind of engine.
func (k Kind) Provider() sdk.SandboxProvider[docker.Options] {
	return sdk.SandboxProvider[docker.Options]{
		Name:         k.Name,
		Summary:      k.Summary,
		HostEnv:      k.HostEnv,
		Isolation:    sdk.BindMount,
		Root:         true,
		Terminal:     true,
		NetworkModes: []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone},
		Tunnels:      true,
		Limits:       true,
		Validate:     func(c config) ([]string, error) { return powers(c, hostUser()) },
		Check:        k.check,
		Explain:      k.explain,
		Create:       k.create,
		Destroy:      k.destroy,
		Attach:       k.attach,
		List:         k.list,
		BuildImage:   k.buildImage,
		RemoveImage:  k.removeImage,
	}
}

// Package provider makes sandboxes from the containers of Apple's `container`, each
// of which is a virtual machine.
//
// The container's first process is a guest that is given no work, since the service
// logs that process's output to a file. It ends with its input, which only the
// plugin holds, and takes the machine with it. Commands go to a second guest.
package provider

import (
	"github.com/sandcastle-go/sandcastle/plugins/apple"
	"github.com/sandcastle-go/sandcastle/plugins/apple/internal/cli"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	home      = "/home/agent"
	workspace = home + "/workspace"
	// guestPath is a mount point with no parent that a command could rename.
	guestPath = "/sandcastle-guest"
	// sandboxLabel holds CreateRequest.ID.
	sandboxLabel = "sandcastle.sandbox"
	// handle is a version alone: a sandbox is found by its id.
	handle = "1"
)

type config = sdk.Config[apple.Options]

// Apple is the provider.
var Apple = sdk.SandboxProvider[apple.Options]{
	Name:         "apple",
	Summary:      "a virtual machine for each sandbox, through Apple's container on macOS",
	HostEnv:      cli.HostEnv,
	Isolation:    sdk.BindMount,
	Root:         true,
	Terminal:     true,
	NetworkModes: []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone},
	Tunnels:      true,
	Validate:     powers,
	Check:        check,
	Explain:      explain,
	Create:       create,
	Destroy:      destroy,
	List:         list,
	BuildImage:   buildImage,
	RemoveImage:  removeImage,
}

func containerName(sandboxID string) string { return "sandcastle-" + sandboxID }

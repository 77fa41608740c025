package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// sandboxLabel holds CreateRequest.ID on every container made for a sandbox.
	sandboxLabel = "sandcastle.sandbox"
	// rootLabel holds a [rootRecipe] on the sandbox's own container.
	rootLabel = "sandcastle.root"
	// guestPath is a mount point with no parent that a command could rename.
	guestPath = "/sandcastle-guest"
)

// spec describes a container.
type spec struct {
	name   string
	config container.Config
	host   container.HostConfig
	binds  []bind
}

// bind is a mount with its SELinux label, or "" for none.
type bind struct {
	sdk.Mount
	Label string
}

// containerName tells a helper from the sandbox's own container by its role, which
// for that is empty.
func containerName(sandboxID, role string) string {
	return strings.TrimSuffix("sandcastle-"+sandboxID+"."+role, ".")
}

// baseSpec has what all our containers share.
func (p plan) baseSpec(sandboxID, role, imageID string) spec {
	s := spec{
		name: containerName(sandboxID, role),
		config: container.Config{
			Image:       imageID,
			Labels:      map[string]string{sandboxLabel: sandboxID},
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
			AttachStdin: true, AttachStdout: true, AttachStderr: true,
			// The guest's input ends when our connection does, however we end.
			OpenStdin: true, StdinOnce: true,
		},
		host: container.HostConfig{
			AutoRemove: true,
			Init:       new(false),
			// Secrets and prompts pass through the guest's stream.
			LogConfig:   container.LogConfig{Type: "none"},
			SecurityOpt: []string{"no-new-privileges"},
		},
	}
	if p.remapped {
		s.host.UsernsMode = "host"
	}
	return s
}

// sandboxSpec describes the container that the agent runs in.
func (p plan) sandboxSpec(request sdk.CreateRequest, imageID string, l layout) spec {
	s := p.baseSpec(request.ID, "", imageID)
	s.config.User = p.agent.String()
	s.config.Entrypoint = []string{guestPath}
	s.config.WorkingDir = workspace
	s.config.Env = []string{"HOME=" + home}
	if request.Detached {
		// Nobody is ever attached to end the first guest's input.
		s.config.StdinOnce, s.host.AutoRemove = false, false
		s.config.StopTimeout = new(0) // It ignores SIGTERM.
	}

	if p.keepID {
		// Podman cannot keep an id as 0.
		s.host.UsernsMode = container.UsernsMode(fmt.Sprintf("keep-id:uid=%d,gid=%d", p.agent.uid, cmp.Or(p.agent.gid, p.agent.uid)))
	}
	s.host.Resources = p.resources
	s.host.Runtime = p.Runtime
	s.host.GroupAdd = p.Groups
	s.host.CapAdd = p.CapAdd
	s.host.CapDrop = []string{"ALL"}
	s.host.NetworkMode = p.network(request)
	s.config.NetworkDisabled = p.offline(request)

	s.host.Tmpfs = map[string]string{}
	for target, options := range l.tmpfs {
		// The engine's defaults are noexec and root's. Later options win.
		usable := fmt.Sprintf("exec,uid=%d,gid=%d", p.agent.uid, p.agent.gid)
		s.host.Tmpfs[target] = strings.Join(append([]string{usable}, options...), ",")
	}
	if s.host.ReadonlyRootfs = p.ReadOnly; p.ReadOnly && l.tmpfs[home] == nil {
		// Unlike a tmpfs, a volume starts with what the image installed there.
		s.host.Mounts = append(s.host.Mounts, mount.Mount{Type: mount.TypeVolume, Target: home})
	}
	for _, m := range l.Binds {
		s.binds = append(s.binds, bind{m, p.label(m, l.Binds)})
	}
	return s
}

func (p plan) network(request sdk.CreateRequest) container.NetworkMode {
	if request.NetworkMode == sdk.NetworkNone {
		return "none"
	}
	return container.NetworkMode(p.Network)
}

// label returns the SELinux label for a mount, or "" for none. A private label
// shuts every other container out, so it is never put on what is read-only, such
// as the object store that all runs borrow, nor on a folder that holds such a thing.
func (p plan) label(m sdk.Mount, all []sdk.Mount) string {
	switch {
	case !p.selinux || p.SELinuxLabel == "off":
		return ""
	case p.SELinuxLabel != "Z":
		return "z"
	}
	for _, other := range all {
		if other.ReadOnly && mounts.Within(other.Host, m.Host) {
			return "z"
		}
	}
	return "Z"
}

package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/docker/docker/api/types/container"
)

// rootLink returns a second guest, which runs as root with the engine's usual
// capabilities. Most sandboxes never need one, so it starts on first use.
func (s *sandbox) rootLink(ctx context.Context) (*link, error) {
	if err := s.rootTurn.Enter(ctx); err != nil {
		return nil, err
	}
	defer s.rootTurn.Leave()
	if s.root != nil && !s.root.stream.ended() {
		return s.root, nil
	}
	if s.root != nil {
		s.root.close()
	}
	root, err := s.startRoot(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot run commands as root, which needs sh and chroot in the image and a runtime whose containers can share processes: %w", err)
	}
	s.root = root
	return root, nil
}

func (s *sandbox) startRoot(ctx context.Context) (*link, error) {
	spec := s.rootSpec
	if s.engine.podman {
		// From a user namespace the host's network can be kept, but not entered.
		// Only Podman knows what its default came to.
		box, err := s.engine.ContainerInspect(ctx, containerName(s.id, ""))
		if err != nil {
			return nil, err
		}
		if box.HostConfig != nil && box.HostConfig.NetworkMode.IsHost() {
			spec.host.NetworkMode = "host"
		}
	}
	// An earlier attempt may still hold the name.
	if err := s.engine.remove(ctx, spec.name); err != nil {
		return nil, err
	}
	return s.engine.startGuest(ctx, spec, func(string) {}) // The first container had the same warnings.
}

// rootRecipe describes a container that joins the sandbox's processes and network,
// steps into its files, and dies with it. An exec would be simpler, but the
// sandbox has dropped its capabilities, so that gets none of them or, if it is
// privileged, far too many. It is kept with the sandbox for later connections, by
// when the options may name another image.
type rootRecipe struct {
	Config container.Config
	Host   container.HostConfig
	Binds  []bind
	// Hardened keeps it from all commands but the provider's own.
	Hardened bool `json:",omitempty"`
}

func (r rootRecipe) encode() (string, error) {
	data, err := json.Marshal(r)
	return string(data), err
}

// spec has a name of its own, since each connection has its own helper.
func (r rootRecipe) spec(sandboxID string) spec {
	return spec{name: containerName(sandboxID, "root-"+rand.Text()[:8]), config: r.Config, host: r.Host, binds: r.Binds}
}

func (p plan) rootRecipe(sandboxID string, box spec, l layout) rootRecipe {
	s := p.baseSpec(sandboxID, "root", box.config.Image)
	s.config.User = "0:0"
	// Root's caches and settings stay out of the agent's home.
	s.config.Env = []string{"HOME=/root"}
	s.config.Entrypoint = []string{
		"/bin/sh", "-c", `exec "$(PATH=/usr/sbin:/usr/bin:/sbin:/bin command -v chroot || echo chroot)" /proc/1/root "$0"`, guestPath,
	}
	s.host.PidMode = container.PidMode("container:" + box.name)
	s.host.NetworkMode = container.NetworkMode("container:" + box.name)
	if p.keepID {
		s.host.UsernsMode = container.UsernsMode("container:" + box.name)
	}
	s.host.Resources = box.host.Resources
	s.host.Runtime = box.host.Runtime
	s.host.GroupAdd = box.host.GroupAdd
	// Following /proc/1/root takes this, which reaches only the sandbox's processes.
	s.host.CapAdd = append([]string{"SYS_PTRACE"}, box.host.CapAdd...)

	// Linux guards a mount point only from processes whose own namespace mounts on
	// it; without these, root could rename .git from under its cover. The user's
	// mounts are left out, since by now an agent may have made their sources links.
	for _, m := range l.Binds {
		if l.Required(m.Sandbox) {
			s.binds = append(s.binds, bind{m, p.label(m, l.Binds)})
		}
	}
	return rootRecipe{Config: s.config, Host: s.host, Binds: s.binds, Hardened: p.limits.Hardened}
}

package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (e *engine) createDocker(ctx context.Context, s spec) (container.CreateResponse, error) {
	host, err := s.dockerHost()
	if err != nil {
		return container.CreateResponse{}, err
	}
	return e.ContainerCreate(ctx, &s.config, &host, nil, nil, s.name)
}

func (e *engine) attachDocker(ctx context.Context, id string) (types.HijackedResponse, error) {
	return e.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
}

// dockerHost adds the binds. It uses the API's older form, a line split at colons,
// only for one with an SELinux label, which the newer form cannot carry.
func (s spec) dockerHost() (container.HostConfig, error) {
	host := s.host
	host.Mounts = slices.Clone(host.Mounts)
	for _, b := range s.binds {
		if b.Label == "" {
			host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: b.Host, Target: b.Sandbox, ReadOnly: b.ReadOnly})
			continue
		}
		if strings.Contains(b.Host+b.Sandbox, ":") {
			return host, sdk.Failf(sdk.FailureInvalid,
				"the engine cannot give an SELinux label to a path with a colon (%s at %s); label it with `chcon -R -t container_file_t` and set selinux_label to off",
				b.Host, b.Sandbox)
		}
		if b.ReadOnly {
			b.Label += ",ro"
		}
		host.Binds = append(host.Binds, b.Host+":"+b.Sandbox+":"+b.Label)
	}
	return host, nil
}

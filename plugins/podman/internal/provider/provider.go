// Package provider holds what sets Podman apart from other container engines.
package provider

import (
	"context"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/internal/engine"
	"github.com/sandcastle-go/sandcastle/plugins/internal/engine/service"
)

// Podman is the engine that the podman command would use.
var Podman = engine.Kind{
	Name:       "podman",
	Summary:    "a Podman container that shares the worktree, rootless or not",
	HostEnv:    append([]string{"PATH", "CONTAINER_HOST", "CONTAINER_CONNECTION"}, service.Variables...),
	Locate:     locate,
	Podman:     true,
	DownCure:   "start it (`podman machine start` on macOS), or unset CONTAINER_HOST so that Sandcastle starts the service itself",
	DeniedCure: "unset CONTAINER_HOST to use your own, rootless Podman",
}

func locate(_ context.Context, env map[string]string) (engine.Endpoint, error) {
	if host := env["CONTAINER_HOST"]; host != "" {
		return engine.Endpoint{Host: host}, nil
	}
	if name := env["CONTAINER_CONNECTION"]; name != "" {
		return engine.Endpoint{}, fmt.Errorf("CONTAINER_CONNECTION names %.100q, but connections are not supported; unset it, or set CONTAINER_HOST to its socket", name)
	}
	return engine.Endpoint{Local: service.Choose(env)}, nil
}

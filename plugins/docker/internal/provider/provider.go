// Package provider holds what sets Docker apart from other container engines.
package provider

import "github.com/sandcastle-go/sandcastle/plugins/internal/engine"

// Docker is the engine that the docker command would talk to.
var Docker = engine.Kind{
	Name:    "docker",
	Summary: "a Docker container that shares the worktree",
	HostEnv: []string{
		"HOME", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG",
		"DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "XDG_RUNTIME_DIR",
	},
	Locate:     locate,
	DownCure:   "start Docker, or point DOCKER_HOST or `docker context use` at an engine that runs",
	DeniedCure: "join the group that owns the socket (`sudo usermod -aG docker $USER`, then log in again), or use rootless Docker",
}

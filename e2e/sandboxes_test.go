package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// inEachSandbox runs a test with each sandbox provider.
func inEachSandbox(t *testing.T, test func(t *testing.T, w *world)) {
	t.Run("native", func(t *testing.T) { test(t, newWorld(t)) })
	inEachContainer(t, test)
}

func inEachContainer(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	t.Run("docker", func(t *testing.T) { test(t, newWorld(t).withDocker()) })
	t.Run("podman", func(t *testing.T) { test(t, newWorld(t).withPodman("SANDCASTLE_TEST_PODMAN_ENV")) })
	t.Run("podman-rootless", func(t *testing.T) {
		w := newWorld(t).withPodman("SANDCASTLE_TEST_PODMAN_ROOTLESS_ENV")
		uid, err := strconv.Atoi(testenv.Setting(t, "SANDCASTLE_TEST_PODMAN_UID", needPodman))
		must(t, err)
		test(t, w.as(uid))
	})
}

const (
	needDocker = "a Docker engine: scripts/engines/docker"
	needPodman = "Podman: scripts/engines/podman"
)

func (w *world) withDocker() *world {
	w.env = append(w.env, "DOCKER_HOST="+testenv.Setting(w.t, "SANDCASTLE_TEST_DOCKER_HOST", needDocker))
	return w.withContainer("docker", testenv.Setting(w.t, "SANDCASTLE_TEST_IMAGE", needDocker))
}

func (w *world) withPodman(variables string) *world {
	w.env = slices.DeleteFunc(w.env, func(entry string) bool { return strings.HasSuffix(entry, noEngine()) })
	w.env = append(w.env, strings.Fields(testenv.Setting(w.t, variables, needPodman))...)
	return w.withContainer("podman", testenv.Setting(w.t, "SANDCASTLE_TEST_PODMAN_IMAGE", needPodman))
}

func (w *world) withContainer(engine, image string) *world {
	w.container, w.image, w.sandbox = engine, image, []string{"--sandbox", engine, "--sandbox-opt", "image=" + image}
	return w
}

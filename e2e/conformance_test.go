package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/conformance"
)

// conforms runs the suite on a provider, with a home of its own and those NAME=value.
func conforms(t *testing.T, plugin, provider string, options map[string]string, env ...string) {
	t.Parallel()
	hostEnv := map[string]string{"HOME": t.TempDir(), "PATH": os.Getenv("PATH")}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		hostEnv[name] = value
	}
	subject := conformance.Subject{Plugin: filepath.Join(testenv.Bin(t), "sandcastle-plugin-"+plugin), Provider: provider, HostEnv: hostEnv}
	if options != nil {
		subject.Options = sdk.OptionsOf(options)
	}
	conformance.Test(t, subject)
}

func TestSandboxProvidersConform(t *testing.T) {
	t.Parallel()
	t.Run("native", func(t *testing.T) { conforms(t, "native", "native", nil) })
	t.Run("none", func(t *testing.T) { conforms(t, "none", "none", nil) })
	t.Run("docker", func(t *testing.T) {
		conforms(t, "docker", "docker", map[string]string{"image": testenv.Setting(t, "SANDCASTLE_TEST_IMAGE", needDocker)},
			"DOCKER_HOST="+testenv.Setting(t, "SANDCASTLE_TEST_DOCKER_HOST", needDocker))
	})
	t.Run("podman", func(t *testing.T) {
		conforms(t, "podman", "podman", map[string]string{"image": testenv.Setting(t, "SANDCASTLE_TEST_PODMAN_IMAGE", needPodman)},
			strings.Fields(testenv.Setting(t, "SANDCASTLE_TEST_PODMAN_ENV", needPodman))...)
	})
}

func TestAgentProvidersConform(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude-code", "codex", "copilot", "cursor", "gemini", "opencode", "pi"} {
		t.Run(name, func(t *testing.T) { conforms(t, "agents", name, nil) })
	}
	t.Run("builtin", func(t *testing.T) { conforms(t, "builtin", "builtin", map[string]string{"model": "scripted"}) })
	t.Run("command", func(t *testing.T) { conforms(t, "agents", "command", map[string]string{"run": "./agent.sh"}) })
}

package service

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxOutput is how much of what podman prints is kept.
const maxOutput = 4 << 10

// inherited are the plugin's own variables that Podman needs to pull a build's
// base image. A proxy's may hold a password, so they are never saved.
var inherited = []string{
	"TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
}

// program is the podman command, with the PATH in which it seeks its own helpers.
type program struct{ file, path string }

// findProgram leaves out whatever an agent could have written.
func findProgram(path, repository string) (p program, err error) {
	if resolved, err := filepath.EvalSymlinks(repository); err == nil && repository != "" {
		repository = resolved
	}
	var dirs []string
	for _, dir := range filepath.SplitList(path) {
		if !outside(dir, repository) {
			continue
		}
		dirs = append(dirs, dir)
		if file, err := exec.LookPath(filepath.Join(dir, "podman")); p.file == "" && err == nil && outside(file, repository) {
			p.file = file
		}
	}
	if p.file == "" {
		return p, sdk.Failf(sdk.FailureUnavailable,
			"Podman is not installed: there is no podman on PATH outside the repository; install Podman 4.3 or later, or set CONTAINER_HOST")
	}
	p.path = strings.Join(dirs, string(filepath.ListSeparator))
	return p, nil
}

// outside reports whether a path exists, and no step of it is in the repository.
func outside(name, repository string) bool {
	if !filepath.IsAbs(name) {
		return false
	}
	for ; name != "/"; name = filepath.Dir(name) {
		resolved, err := filepath.EvalSymlinks(name)
		if err != nil || repository != "" && mounts.Within(resolved, repository) {
			return false
		}
	}
	return true
}

func (p program) environment(settings []string) []string {
	env := append(slices.Clone(settings), "PATH="+p.path)
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// machineSocket asks for the socket of the VM in which Podman runs on macOS.
func machineSocket(ctx context.Context, p program, settings []string) (string, error) {
	out, complaint := tail.New(maxOutput), tail.New(maxOutput)
	cmd := exec.CommandContext(ctx, p.file, "machine", "inspect", "--format", "{{.ConnectionInfo.PodmanSocket.Path}}")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", p.environment(settings), out, complaint
	if err := cmd.Run(); err != nil || !filepath.IsAbs(out.String()) {
		return "", sdk.Failf(sdk.FailureUnavailable,
			"Podman names no machine (%s); run `podman machine init --now`, or set CONTAINER_HOST", complaint)
	}
	return out.String(), nil
}

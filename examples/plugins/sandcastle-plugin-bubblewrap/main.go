// Command sandcastle-plugin-bubblewrap is an isolated sandbox provider. A sandbox is a
// folder of its own, and each command runs under bubblewrap, where it sees only that
// folder and the host's programs. It needs Linux, bwrap and GNU env.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/local"
)

const (
	workspace = "/workspace"
	home      = "/home/agent"
	tools     = "/opt/tools"
)

// own are the folders that a sandbox can write, and that last between its commands.
var own = []string{workspace, home, "/tmp"}

// system is what programs need of the host. The rest of /etc may hold secrets.
var system = strings.Fields(`/usr /bin /sbin /lib /lib64
	/etc/alternatives /etc/ld.so.cache /etc/hosts /etc/resolv.conf /etc/ssl/certs`)

type options struct {
	Tools string `json:"tools,omitempty" jsonschema:"a host folder to show at /opt/tools, read-only; its bin is on the PATH"`
}

type config = sdk.Config[options]

func main() {
	sdk.Serve(sdk.SandboxProvider[options]{
		Name:         "bubblewrap",
		Summary:      "A private folder, seen through bubblewrap",
		HostEnv:      []string{"HOME"},
		Isolation:    sdk.Isolated,
		Terminal:     true,
		NetworkModes: []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone},
		Validate:     validate,
		Check:        check,
		Create:       create,
		Attach:       attach,
		Destroy:      destroy,
	})
}

// validate names what the options expose, so that a repository cannot do it unasked.
func validate(c config) (powers []string, err error) {
	switch dir := c.Options.Tools; {
	case dir == "":
		return nil, nil
	case !filepath.IsAbs(dir):
		return nil, fmt.Errorf("the option tools is %q: give an absolute path", dir)
	default:
		return []string{"read " + dir}, nil
	}
}

func check(ctx context.Context, c config) error {
	if !filepath.IsAbs(c.HostEnv["HOME"]) {
		return sdk.Failf(sdk.FailureUnavailable, "sandboxes are kept in your home: set HOME")
	}
	argv := append(walls(c), "true")
	if said, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return sdk.Failf(sdk.FailureUnavailable, "bwrap must be installed, and allowed user namespaces: %v\n%s", err, said)
	}
	return nil
}

// walls starts the command line of every command.
func walls(c config) []string {
	// A signal reaches bwrap too, which must outlast it to give the command's exit code.
	argv := strings.Fields(`env --ignore-signal=INT,QUIT,TERM
		bwrap --unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --proc /proc --dev /dev`)
	for _, path := range system {
		argv = append(argv, "--ro-bind-try", path, path)
	}
	if c.Options.Tools != "" {
		argv = append(argv, "--ro-bind", c.Options.Tools, tools)
	}
	return argv
}

// folder goes by the id alone, which is all that Destroy is sure to be told.
func folder(c config, id string) string {
	return filepath.Join(c.HostEnv["HOME"], ".local/state/sandcastle-bubblewrap", id)
}

func create(_ context.Context, c config, request sdk.CreateRequest) (sdk.Sandbox, error) {
	s := &sandbox{config: c, dir: folder(c, request.ID), handle: "1:online"}
	if request.NetworkMode == sdk.NetworkNone {
		s.handle = "1:offline"
	}
	for _, path := range own {
		if err := os.MkdirAll(s.dir+path, 0o700); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// attach is how the host fetches an agent's work after a crash.
func attach(_ context.Context, c config, request sdk.AttachRequest) (sdk.Sandbox, error) {
	s := &sandbox{config: c, dir: folder(c, request.ID), handle: string(request.Handle)}
	return s, s.mustExist()
}

func destroy(ctx context.Context, c config, ref sdk.SandboxRef) error {
	dir := folder(c, ref.ID)
	// Some folders, such as Go's module cache, are read-only. RemoveAll has the last word.
	_ = exec.CommandContext(ctx, "chmod", "-R", "u+rwX", dir).Run()
	return os.RemoveAll(dir)
}

type sandbox struct {
	local.Runner // Its Close ends the commands, and leaves the files.
	config       config
	dir, handle  string
}

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: []byte(s.handle), Workspace: workspace, Home: home}
}

func (s *sandbox) mustExist() error {
	_, err := os.Stat(s.dir)
	if errors.Is(err, os.ErrNotExist) {
		return sdk.Failf(sdk.FailureGone, "the sandbox is gone: %s was removed", s.dir)
	}
	return err
}

// Exec turns a command for the sandbox into one for the host.
func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if err := s.mustExist(); err != nil {
		return sdk.Exit{}, err
	}
	bwrap := walls(s.config)
	for _, path := range own {
		bwrap = append(bwrap, "--bind", s.dir+path, path)
	}
	if s.handle == "1:online" {
		bwrap = append(bwrap, "--share-net")
	}
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(workspace, cmd.Dir)
	}
	bwrap = append(bwrap, "--chdir", cmd.Dir)

	sealed, unseal := seal(append([]string{"HOME=" + home, "PATH=" + tools + "/bin:/usr/local/bin:/usr/bin:/bin"}, cmd.Env...))
	cmd.Argv = slices.Concat(bwrap, unseal, cmd.Argv)
	cmd.Dir, cmd.Env = "/", append([]string{"PATH=" + os.Getenv("PATH")}, sealed...)
	return s.Runner.Exec(ctx, cmd)
}

// seal carries variables through bwrap under harmless names. As its own they would act
// on the host (think of LD_PRELOAD), and as its arguments anyone could read a secret.
// The command line unseal goes inside the walls, and runs what follows it with them.
func seal(env []string) (sealed, unseal []string) {
	script := "--default-signal --ignore-environment"
	for i, entry := range env {
		sealed = append(sealed, fmt.Sprintf("SEALED%d=%s", i, entry))
		script += fmt.Sprintf(" ${SEALED%d}", i)
	}
	// The shell is for a program with = in its name, which env would take for a variable.
	return sealed, []string{"/usr/bin/env", "-S", script, "/bin/sh", "-c", `exec "$@"`, "sh"}
}

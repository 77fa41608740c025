// Package provider runs commands on the host itself, on Linux and macOS.
package provider

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/none"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/local"
)

type config = sdk.Config[none.Options]

// New returns the provider.
func New() sdk.SandboxProvider[none.Options] {
	return sdk.SandboxProvider[none.Options]{
		Name:         "none",
		Summary:      "no sandbox: commands run on the host as you, for interactive use only",
		HostEnv:      []string{"HOME", "PATH"},
		Isolation:    sdk.Unconfined,
		Terminal:     true,
		NetworkModes: []sdk.NetworkMode{sdk.NetworkOpen},
		Create:       create,
		// Processes end with the plugin that started them, and nothing else is made.
		Destroy: func(context.Context, config, sdk.SandboxRef) error { return nil },
	}
}

// sandbox is the commands that were started for one workspace.
type sandbox struct {
	local.Runner
	info sdk.SandboxInfo
	env  []string
}

func create(_ context.Context, c config, request sdk.CreateRequest) (sdk.Sandbox, error) {
	home := c.HostEnv["HOME"]
	if !filepath.IsAbs(home) {
		return nil, sdk.Failf(sdk.FailureInvalid, "HOME is %.300q; set it to the absolute path of your home", home)
	}
	if !filepath.IsAbs(request.Workspace) {
		return nil, sdk.Failf(sdk.FailureInvalid, "running without a sandbox needs a workspace, as an absolute path")
	}
	s := &sandbox{info: sdk.SandboxInfo{Handle: []byte("1"), Workspace: request.Workspace, Home: home}}
	for name, value := range c.HostEnv {
		s.env = append(s.env, name+"="+value)
	}
	return s, nil
}

func (s *sandbox) Info() sdk.SandboxInfo { return s.info }

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if cmd.Root {
		return sdk.Exit{}, sdk.Failf(sdk.FailureInvalid, "without a sandbox nothing is run as root: do without sudo, or use --sandbox docker")
	}
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(s.info.Workspace, cmd.Dir)
	}
	cmd.Env = slices.Concat(s.env, cmd.Env)
	return s.Runner.Exec(ctx, cmd)
}

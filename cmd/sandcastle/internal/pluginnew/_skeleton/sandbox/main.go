// This plugin gives Sandcastle the sandbox PLUGIN_NAME.
//
// As it stands it ISOLATES NOTHING: commands run on the host as the user, with all
// the user's files and the network. It says so with sdk.Unconfined, and so Sandcastle
// takes it for `shell`, but refuses it for `run`, where nobody watches the agent.
//
// Your service goes in at STEP 1 to STEP 4 below. After those, `sandcastle plugin test`
// names each promise that is not yet kept.
package main

import (
	"context"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/local"
)

// options are set with --sandbox-opt, or under [sandbox] in the config. They may come
// from a repository, so give the provider a Validate that names any power over the
// host which they grant.
type options struct{}

// sandbox is the plugin's connection to one sandbox.
type sandbox struct {
	local.Runner // Its Close ends the commands, and leaves the files.
	info         sdk.SandboxInfo
	path         string
}

func (s *sandbox) Info() sdk.SandboxInfo { return s.info }

func create(_ context.Context, config sdk.Config[options], request sdk.CreateRequest) (sdk.Sandbox, error) {
	// STEP 1. Start a container or a machine that is named by request.ID, and has sh, git,
	// tar and gzip. Give an empty folder and a home in there, in place of these of the host's.
	info := sdk.SandboxInfo{Workspace: request.Workspace, Home: config.HostEnv["HOME"]}
	return &sandbox{info: info, path: config.HostEnv["PATH"]}, nil
}

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(s.info.Workspace, cmd.Dir)
	}
	cmd.Env = append([]string{"HOME=" + s.info.Home, "PATH=" + s.path}, cmd.Env...)

	// STEP 2. Run cmd in the sandbox. If a program on the host leads there, as ssh does,
	// start cmd.Argv with that, and the Runner sees to streams, terminals and signals.
	// Then cmd.Dir and cmd.Env must travel to the far end, and be replaced here: the
	// variables hold secrets, so are no arguments, and on the host LD_PRELOAD would be
	// obeyed. If an API leads there, call that instead, and write a Close of your own.
	return s.Runner.Exec(ctx, cmd)
}

func destroy(context.Context, sdk.Config[options], sdk.SandboxRef) error {
	// STEP 3. Remove the sandbox with the reference's ID, and succeed if there is none.
	// This may be a later process than the one that made it.
	return nil
}

func main() {
	sdk.Serve(sdk.SandboxProvider[options]{
		Name: "PLUGIN_NAME",
		// STEP 4. Once no command can reach the host, declare sdk.Isolated, which `run` takes
		// on your word. Add Attach then, or a crash loses the agent's work. For a sandbox that
		// shares the host's folder and enforces request.Mounts, declare sdk.BindMount.
		Isolation: sdk.Unconfined,
		Summary:   "runs commands on the host, and isolates nothing",
		Terminal:  true,
		// A plugin gets few of the host's variables unless it declares them: add your key's.
		HostEnv: []string{"PATH", "HOME"},
		Create:  create,
		Destroy: destroy,
	})
}

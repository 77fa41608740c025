// This plugin gives Sandcastle the sandbox PLUGIN_NAME.
//
// As it stands it ISOLATES NOTHING. Commands run on the host as the user, with all
// the user's files and the network, and one that leaves its process group outlives
// the sandbox. It says so with sdk.Unconfined, and so Sandcastle refuses it for `run`,
// where nobody watches the agent. Nor has it the terminal that `shell` needs.
//
// To make it a real one, have create start a container or a machine, Exec run there,
// and destroy remove it. Then declare sdk.BindMount or sdk.Isolated: the conformance
// suite tries what each of those promises.
package main

import (
	"context"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// options are set with --sandbox-opt, or under [sandbox] in the config. They may come
// from a repository, so give the provider a Validate that names any power over the
// host which they grant.
type options struct{}

func main() {
	sdk.Serve(sdk.SandboxProvider[options]{
		Name:      "PLUGIN_NAME",
		Summary:   "runs commands on the host, and isolates nothing",
		Isolation: sdk.Unconfined,
		// A plugin gets few of the host's variables unless it declares them.
		HostEnv: []string{"PATH", "HOME"},
		Create:  create,
		Destroy: destroy,
	})
}

// sandbox is the plugin's connection to one sandbox.
type sandbox struct {
	workspace, home, path string

	// open ends with Close, and busy is read-locked by each process group.
	open  context.Context
	close context.CancelFunc
	busy  sync.RWMutex
}

// create should name whatever it makes by request.ID.
func create(_ context.Context, config sdk.Config[options], request sdk.CreateRequest) (sdk.Sandbox, error) {
	s := &sandbox{workspace: request.Workspace, home: config.HostEnv["HOME"], path: config.HostEnv["PATH"]}
	s.open, s.close = context.WithCancel(context.Background())
	return s, nil
}

// destroy has nothing to remove, since create makes nothing. It may be called by a
// later process, with only the id, and must succeed if the sandbox is gone.
func destroy(context.Context, sdk.Config[options], sdk.SandboxRef) error { return nil }

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Workspace: s.workspace, Home: s.home}
}

// Close ends the commands, and must leave the files.
func (s *sandbox) Close() error {
	s.close()
	s.busy.Lock()
	defer s.busy.Unlock()
	return nil
}

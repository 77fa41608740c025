// Package provider runs commands on the host itself, on Linux and macOS.
package provider

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/none"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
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
	info sdk.SandboxInfo
	env  []string
	// Every command's keeper reads lifeline, which ends when held is closed: by
	// Close, or by the kernel when the plugin is killed.
	lifeline, held *os.File

	mu sync.Mutex
	// sessions is nil once the sandbox is closed.
	sessions map[session]bool
}

func create(_ context.Context, c config, request sdk.CreateRequest) (sdk.Sandbox, error) {
	home := c.HostEnv["HOME"]
	if !filepath.IsAbs(home) {
		return nil, sdk.Failf(sdk.FailureInvalid, "HOME is %.300q; set it to the absolute path of your home", home)
	}
	if !filepath.IsAbs(request.Workspace) {
		return nil, sdk.Failf(sdk.FailureInvalid, "running without a sandbox needs a workspace, as an absolute path")
	}
	s := &sandbox{info: sdk.SandboxInfo{Handle: []byte("1"), Workspace: request.Workspace, Home: home}, sessions: map[session]bool{}}
	for name, value := range c.HostEnv {
		s.env = append(s.env, name+"="+value)
	}
	var err error
	if s.lifeline, s.held, err = os.Pipe(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sandbox) Info() sdk.SandboxInfo { return s.info }

func (s *sandbox) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for session := range s.sessions {
		session.kill()
	}
	s.sessions = nil
	_ = s.lifeline.Close()
	return s.held.Close()
}

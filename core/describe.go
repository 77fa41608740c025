package core

import (
	"context"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// RunDescription is what a run would be made of.
type RunDescription struct {
	// Root is that of the checkout, and Dir the folder in it that has .sandcastle, or would have.
	Root, Dir string
	Agent     AgentDescription
	Sandbox   SandboxDescription
}

// AgentDescription is what an agent needs.
type AgentDescription struct {
	Name string
	// Program, if there is one, must be on the sandbox's PATH. Install is a command that puts it there.
	Program, Install string
	// Keys are the variables that may hold its key, the usual one first.
	Keys []string
}

// SandboxDescription is the kind of a sandbox.
type SandboxDescription struct {
	Name      string
	Isolation sdk.Isolation
	// Images is set if it runs an image that [BuildImage] builds.
	Images bool
	// Proxied is set if the host's proxy can keep it to the allowed hosts.
	Proxied bool
}

// Describe says which agent and sandbox a run with these options would have, and
// refuses them as the run would. It makes nothing. If the sandbox is left to the
// default, it fails where none of the defaults can work.
func Describe(ctx context.Context, options RunOptions) (*RunDescription, error) {
	r := newRequest(toIterate, options)
	defer r.close()
	if err := r.locate(ctx); err != nil {
		return nil, err
	}
	if err := r.openProviders(ctx); err != nil {
		return nil, err
	}
	if len(r.fallbacks) > 0 {
		if err := r.checkTrust(ctx); err != nil {
			return nil, err
		}
		// An image that is yet to be built does not rule a sandbox out.
		if err := r.checkSandbox(ctx); r.sandbox == nil || err != nil && pluginhost.Class(r.sandbox.Check(ctx, r.sandbox.options.JSON)) == sdk.FailureUnavailable {
			return nil, err
		}
	}
	agent, sandbox := r.agent.Description.GetAgent(), r.sandbox.Description.GetSandbox()
	d := &RunDescription{
		Root: r.project.Repo.Dir, Dir: filepath.Dir(r.project.Path()),
		Agent:   AgentDescription{Name: r.agent.Name(), Program: agent.GetProgram(), Install: agent.GetInstall()},
		Sandbox: SandboxDescription{Name: r.sandbox.Name(), Isolation: sandbox.GetIsolation(), Images: sandbox.GetImages(), Proxied: planNetwork(NetworkAllow, nil, sandbox).proxied},
	}
	d.Agent.Keys = r.declaredWhere((*pb.Variable).GetSecret)
	return d, nil
}

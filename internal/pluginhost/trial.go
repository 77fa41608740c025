package pluginhost

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// This file is for the conformance suite, which mistreats a plugin as no run does.

// Start opens a provider in a new process of the plugin at path, which nothing else
// shares. Unless hostEnv is nil, the provider's host variables come from it alone,
// and it is laid over the few that the process inherits. The provider must be closed.
func Start(ctx context.Context, path, name, checkout string, hostEnv map[string]string) (*Provider, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return nil, refusal.Errorf("no plugin is there: %w", err)
	}
	env := pluginEnv(checkout)
	if hostEnv != nil {
		env = slices.Concat(env, pick(inheritedEnv, hostEnv))
	}
	process, err := launch(ctx, path, env)
	if err != nil {
		return nil, err
	}
	plugin := &shared{identity: identity{location: Location{Path: path}}, users: 1, cancel: func() {}, ready: make(chan struct{}), process: process}
	close(plugin.ready)

	var known []string
	for _, description := range process.info.GetProviders() {
		if kind, ok := kindOf(description); ok && description.GetName() == name {
			return &Provider{Description: description, Kind: kind, plugin: plugin, place: Place{Checkout: checkout}, hostEnv: hostEnv}, nil
		}
		known = append(known, description.GetName())
	}
	plugin.release()
	return nil, refusal.Errorf("the plugin %s has no agent or sandbox provider %q: %s", path, name, suggest.Hint(name, known))
}

// Kill ends the plugin's own process as a crash would, with no time to clean up.
func (p *Provider) Kill() {
	_ = p.plugin.process.cmd.Process.Kill() // It may have ended already.
	<-p.plugin.process.exited
}

// Abandon starts a command whose stream breaks when ctx ends, with no signal first.
func (b *Box) Abandon(ctx context.Context, start *pb.ExecStart) error {
	stream, err := b.provider.sandboxes().Exec(ctx)
	if err == nil {
		err = stream.Send(&pb.ExecRequest{SandboxId: b.id, Input: &pb.ExecInput{Input: &pb.ExecInput_Start{Start: start}}})
	}
	return b.provider.explain(ctx, err)
}

// Alive reports whether the plugin's process is running.
func (p *Provider) Alive() bool { return !p.plugin.broken() }

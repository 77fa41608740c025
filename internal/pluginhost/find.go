// Package pluginhost is the host's end of the plugin protocol: it finds plugins,
// starts them, and calls their providers.
package pluginhost

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/internal/version"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// ErrNotFound is wrapped by the refusal of a provider that no plugin serves.
var ErrNotFound = errors.New("no installed plugin serves it")

// Kind is what a provider provides.
type Kind string

// The kinds.
const (
	Agent   Kind = "agent"
	Sandbox Kind = "sandbox"
)

// kindOf fails for a kind that a later protocol has added.
func kindOf(p *pb.Provider) (Kind, bool) {
	if p.GetAgent() != nil {
		return Agent, true
	}
	return Sandbox, p.GetSandbox() != nil
}

// Open finds a provider, and starts its plugin unless that is running. It looks
// in the plugin named after the provider, then in the one named after its kind
// ("agents"), then in those that are pinned, and then in all the others. The
// provider must be closed.
func Open(ctx context.Context, kind Kind, name string, place Place) (*Provider, error) {
	locator, err := place.Locator()
	if err != nil {
		return nil, err
	}
	var known []string
	tried := map[string]bool{}
	try := func(pluginName string) (found *Provider, err error) {
		if tried[pluginName] {
			return nil, nil
		}
		tried[pluginName] = true
		plugin := locator.Start(ctx, pluginName)
		for _, p := range plugin.Providers {
			if p.Kind == kind && p.Name() == name && found == nil {
				found = p
				continue
			} else if p.Kind == kind {
				known = append(known, p.Name())
			}
			p.Close()
		}
		return found, plugin.Err
	}

	for _, plugin := range []string{name, string(kind) + "s"} {
		if provider, err := try(plugin); provider != nil || err != nil {
			return provider, err
		}
	}
	// A broken plugin matters only if none of the others has the provider.
	tryEach := func(plugins []string) (_ *Provider, broken error) {
		for _, plugin := range plugins {
			provider, err := try(plugin)
			if provider != nil {
				return provider, nil
			}
			broken = errors.Join(broken, err)
		}
		return nil, broken
	}
	// A pinned one that is broken may be meant, and no other is to take its place.
	if provider, err := tryEach(locator.Lock.Names()); provider != nil || err != nil {
		return provider, err
	}
	provider, broken := tryEach(locator.Names())
	if provider != nil {
		return provider, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, errors.Join(notFound(kind, name, known, place.Checkout), broken)
}

func notFound(kind Kind, name string, known []string, checkout string) error {
	advice := fmt.Sprintf("To install a plugin: sandcastle plugin install SOURCE. For all of Sandcastle's own: go install github.com/sandcastle-go/sandcastle/plugins/.../sandcastle-...@%s", version.Installable())
	if len(installed("")) > len(installed(checkout)) {
		advice = "Plugins inside the repository are never used, since an agent could replace them: move them out of " + checkout
	}
	if len(known) == 0 {
		return refusal.Errorf("unknown %s %q: %w\n%s", kind, name, ErrNotFound, advice)
	}
	return refusal.Errorf("unknown %s %q: %w; %s\n%s", kind, name, ErrNotFound, suggest.Hint(name, known), advice)
}

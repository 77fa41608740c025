package core

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// provider is an agent or a sandbox provider, with options that it has accepted.
type provider struct {
	*pluginhost.Provider
	options pluginhost.Options
	// asked are the powers over the host that its options ask for, and powers those
	// of them that come from the repository's config.
	asked, powers []string
}

// openProvider finds a provider and has it judge its options, of which those
// that are also in configured came from the repository.
func openProvider(ctx context.Context, p project.Project, kind pluginhost.Kind, name string, given, configured sdk.Options) (*provider, error) {
	found, err := pluginhost.Open(ctx, kind, name, placeOf(p))
	if err != nil {
		return nil, err
	}
	opened := &provider{Provider: found}
	if err := opened.accept(ctx, given, configured); err != nil {
		found.Close()
		return nil, err
	}
	return opened, nil
}

func (p *provider) accept(ctx context.Context, given, configured sdk.Options) (err error) {
	if p.options, err = p.Fit(given); err != nil {
		return err
	}
	if err := environment.Vars(p.options.Env).Check(); err != nil {
		return refusal.Errorf("the %s %s: %w", p.Kind, p.Name(), err)
	}
	if p.asked, err = p.Validate(ctx, p.options.JSON); err != nil {
		return fmt.Errorf("the %s %s: %w", p.Kind, p.Name(), err)
	}
	own := maps.Clone(given)
	maps.DeleteFunc(own, func(name string, value json.RawMessage) bool { return bytes.Equal(value, configured[name]) })
	if len(p.asked) == 0 || len(own) == len(given) {
		return nil
	}
	// What the caller's options ask for by themselves needs no question.
	var granted []string
	if options, err := p.Fit(own); err == nil {
		granted, _ = p.Validate(ctx, options.JSON) // If they make no sense alone, all is asked.
	}
	for _, power := range p.asked {
		if !slices.Contains(granted, power) {
			p.powers = append(p.powers, fmt.Sprintf("%s (%s %s)", power, p.Kind, p.Name()))
		}
	}
	return nil
}

// close lets go of a provider, which may be nil.
func (p *provider) close() {
	if p != nil {
		p.Close()
	}
}

func (p *provider) unconfined() bool {
	return p != nil && p.Description.GetSandbox().GetIsolation() == sdk.Unconfined
}

func (p *provider) isolated() bool {
	return p != nil && p.Description.GetSandbox().GetIsolation() == sdk.Isolated
}

// ProviderNames are the names of the installed providers.
type ProviderNames struct{ Agents, Sandboxes []string }

// InstalledProviders lists those that a run in dir could use. The error names any
// plugin that would not start; the others' providers are listed all the same.
func InstalledProviders(ctx context.Context, dir string) (ProviderNames, error) {
	var all ProviderNames
	var errs []error
	for _, plugin := range pluginhost.Survey(ctx, pluginhost.PlaceOf(dir)) {
		errs = append(errs, plugin.Err)
		for _, p := range plugin.Providers {
			if p.Kind == pluginhost.Agent {
				all.Agents = append(all.Agents, p.Name())
			} else {
				all.Sandboxes = append(all.Sandboxes, p.Name())
			}
			p.Close()
		}
	}
	return all, errors.Join(errs...)
}

func placeOf(p project.Project) pluginhost.Place {
	return pluginhost.Place{Checkout: p.Repo.Dir, Project: p.Base()}
}

package pluginhost

import (
	"context"
	"sync"
)

// Plugin is an installed plugin, started so that it can say what it serves.
type Plugin struct {
	Path, Version string
	// Err is why it could not be started.
	Err error
	// Providers must each be closed.
	Providers []*Provider
}

// Survey starts every installed plugin.
func Survey(ctx context.Context, checkout string) []Plugin {
	dirs := searchDirs(checkout)
	var all []Plugin
	for _, name := range installed(dirs) {
		if path := locate(dirs, name); path != "" {
			all = append(all, Plugin{Path: path})
		}
	}
	var starting sync.WaitGroup
	for i := range all {
		starting.Go(func() { all[i].Err = all[i].start(ctx, checkout) })
	}
	starting.Wait()
	return all
}

func (p *Plugin) start(ctx context.Context, checkout string) error {
	plugin, err := acquire(ctx, p.Path, checkout)
	if err != nil {
		return err
	}
	defer plugin.release()
	p.Version = plugin.process.info.GetVersion()
	for _, description := range plugin.process.info.GetProviders() {
		for _, kind := range []Kind{Agent, Sandbox} {
			if kind.matches(description) {
				p.Providers = append(p.Providers, &Provider{Description: description, Kind: kind, plugin: plugin.retain(), checkout: checkout})
			}
		}
	}
	return nil
}

package pluginhost

import (
	"context"
	"sync"
)

// Plugin is a plugin that has been started so that it can say what it serves.
type Plugin struct {
	Location
	Version string
	// Err is why it could not be started.
	Err error
	// Providers must each be closed.
	Providers []*Provider
}

// Close closes the providers.
func (p Plugin) Close() {
	for _, provider := range p.Providers {
		provider.Close()
	}
}

// Survey starts every plugin of a place. If its lock file cannot be read, the one
// result has that error.
func Survey(ctx context.Context, place Place) []Plugin {
	locator, err := place.Locator()
	if err != nil {
		return []Plugin{{Location: Location{Name: "plugins.lock"}, Err: err}}
	}
	names := locator.Names()
	all := make([]Plugin, len(names))
	var starting sync.WaitGroup
	for i, name := range names {
		starting.Go(func() { all[i] = locator.Start(ctx, name) })
	}
	starting.Wait()
	return all
}

// Start starts the plugin of that name, if there is one and the lock file allows it.
func (l *Locator) Start(ctx context.Context, name string) Plugin {
	location, err := l.Locate(name)
	if err != nil || location.Path == "" {
		return Plugin{Location: location, Err: err}
	}
	return Probe(ctx, location, l.Place)
}

// Probe starts the program at a location, whatever the lock file says.
func Probe(ctx context.Context, location Location, place Place) Plugin {
	plugin, err := acquire(ctx, location, place.Checkout)
	if err != nil {
		return Plugin{Location: location, Err: err}
	}
	defer plugin.release()
	p := Plugin{Location: location, Version: plugin.process.info.GetVersion()}
	for _, description := range plugin.process.info.GetProviders() {
		if kind, ok := kindOf(description); ok {
			p.Providers = append(p.Providers, &Provider{Description: description, Kind: kind, plugin: plugin.retain(), place: place})
		}
	}
	return p
}

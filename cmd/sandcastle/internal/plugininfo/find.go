package plugininfo

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// Find has the plugin that a user means describe itself. If they name a provider,
// it has only that. The providers are closed already.
func Find(ctx context.Context, dir, name string) (pluginhost.Plugin, error) {
	place := pluginhost.PlaceOf(dir)
	path := name
	if !filepath.IsAbs(name) {
		path, _ = filepath.Abs(filepath.Join(dir, name)) // Without a current folder, nothing is found there.
	}
	if strings.Contains(name, "/") {
		if !files.IsProgram(path) {
			return pluginhost.Plugin{}, refusal.Errorf("%s is not a file that can be run: give the plugin's program, or install it and give its name", path)
		}
		plugin := pluginhost.Probe(ctx, pluginhost.Location{Name: strings.TrimPrefix(filepath.Base(path), pluginstore.Prefix), Path: path}, place)
		plugin.Close()
		return plugin, plugin.Err
	}
	locator, err := place.Locator()
	if err != nil {
		return pluginhost.Plugin{}, err
	}
	if plugin := locator.Start(ctx, name); plugin.Path != "" || plugin.Err != nil {
		plugin.Close()
		return plugin, plugin.Err
	}
	known := locator.Names()
	plugins := pluginhost.Survey(ctx, place)
	for _, plugin := range plugins {
		plugin.Close()
	}
	for _, plugin := range plugins {
		for _, provider := range plugin.Providers {
			if known = append(known, provider.Name()); provider.Name() == name {
				plugin.Providers = []*pluginhost.Provider{provider}
				return plugin, nil
			}
		}
		err = errors.Join(err, plugin.Err)
	}
	hint := suggest.Hint(name, known)
	if files.IsProgram(path) {
		hint = "for the file, write ./" + name
	}
	return pluginhost.Plugin{}, errors.Join(refusal.Errorf("no plugin or provider is called %.100q: %s", name, hint), err)
}

// Package pluginhost is the host's end of the plugin protocol: it finds plugins,
// starts them, and calls their providers.
package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/internal/version"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const binaryPrefix = "sandcastle-plugin-"

// ErrNotFound is wrapped by the refusal of a provider that no plugin serves.
var ErrNotFound = errors.New("no installed plugin serves it")

// Kind is what a provider provides.
type Kind string

// The kinds.
const (
	Agent   Kind = "agent"
	Sandbox Kind = "sandbox"
)

func (k Kind) matches(p *pb.Provider) bool {
	return k == Agent && p.GetAgent() != nil || k == Sandbox && p.GetSandbox() != nil
}

// ValidName reports whether a plugin or a provider may be called so.
var ValidName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`).MatchString

// Open finds a provider, and starts its plugin unless that is running. It looks
// in the plugin named after the provider, then in the one named after its kind
// ("agents"), and then in all the others. The provider must be closed.
func Open(ctx context.Context, kind Kind, name, checkout string) (*Provider, error) {
	dirs := searchDirs(checkout)
	var known []string
	tried := map[string]bool{"": true}
	try := func(path string) (*Provider, error) {
		if tried[path] {
			return nil, nil
		}
		tried[path] = true
		plugin, err := acquire(ctx, path, checkout)
		if err != nil {
			return nil, err
		}
		for _, description := range plugin.process.info.GetProviders() {
			if kind.matches(description) && description.GetName() == name {
				return &Provider{Description: description, Kind: kind, plugin: plugin, checkout: checkout}, nil
			} else if kind.matches(description) {
				known = append(known, description.GetName())
			}
		}
		plugin.release()
		return nil, nil
	}

	for _, plugin := range []string{name, string(kind) + "s"} {
		if provider, err := try(locate(dirs, plugin)); provider != nil || err != nil {
			return provider, err
		}
	}
	for _, plugin := range installed(dirs) {
		// A broken plugin that nobody asked for is not this run's trouble.
		if provider, _ := try(locate(dirs, plugin)); provider != nil {
			return provider, nil
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, notFound(kind, name, known, checkout)
}

func notFound(kind Kind, name string, known []string, checkout string) error {
	advice := fmt.Sprintf("To install Sandcastle's own plugins: go install github.com/sandcastle-go/sandcastle/plugins/...@%s", version.Installable())
	if len(installed(searchDirs(""))) > len(installed(searchDirs(checkout))) {
		advice = "Plugins inside the repository are never used, since an agent could replace them: move them out of " + checkout
	}
	if len(known) == 0 {
		return refusal.Errorf("unknown %s %q: %w\n%s", kind, name, ErrNotFound, advice)
	}
	return refusal.Errorf("unknown %s %q: %w; %s\n%s", kind, name, ErrNotFound, suggest.Hint(name, known), advice)
}

// searchDirs lists where plugins may be, best first. None is in the checkout.
func searchDirs(checkout string) []string {
	self, _ := os.Executable() // Without it, that place is skipped.
	if resolved, err := filepath.EvalSymlinks(self); err == nil {
		self = resolved
	}
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "share"))
	return files.Trustworthy(slices.Concat(
		[]string{filepath.Dir(self)},
		filepath.SplitList(os.Getenv("SANDCASTLE_PLUGIN_PATH")),
		[]string{filepath.Join(data, "sandcastle", "plugins")},
		filepath.SplitList(os.Getenv("PATH")),
	), checkout)
}

func locate(dirs []string, plugin string) string {
	for _, dir := range dirs {
		if path := filepath.Join(dir, binaryPrefix+plugin); ValidName(plugin) && files.IsProgram(path) {
			return path
		}
	}
	return ""
}

func installed(dirs []string) []string {
	names := map[string]bool{}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // Search paths list folders that do not exist.
		for _, entry := range entries {
			if name, ok := strings.CutPrefix(entry.Name(), binaryPrefix); ok {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

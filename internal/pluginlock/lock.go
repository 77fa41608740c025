// Package pluginlock reads and writes .sandcastle/plugins.lock, in which a project
// pins its plugins. The file comes with the repository, so nothing in it is trusted.
package pluginlock

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

const (
	// Folder is the one in a project that has the file.
	Folder = ".sandcastle"
	// Here is this machine's platform.
	Here = runtime.GOOS + "-" + runtime.GOARCH
	// Anywhere stands for the platforms that are not named.
	Anywhere = "any"

	format  = 1
	maxFile = 1 << 20
	heading = "# The plugins of this project, as `sandcastle plugin install --pin` wrote them. Commit this file.\n\n"
)

// File is a project's lock file.
type File struct {
	Format  int               `toml:"version"`
	Plugins map[string]Plugin `toml:"plugins"`

	// Path is empty outside a project.
	Path string `toml:"-"`
}

// Plugin is the version of a plugin that a project uses.
type Plugin struct {
	Version   string         `toml:"version"`
	Platforms map[string]Pin `toml:"platforms"`
}

// Pin is that version on one platform.
type Pin struct {
	Source string             `toml:"source"`
	Hashes pluginstore.Hashes `toml:"hashes,multiline"`
}

// Admits reports whether the hashes are of what is pinned. A Go package is pinned by
// its source, since each release of Go makes a different program of that.
func (p Pin) Admits(hashes pluginstore.Hashes) bool { return slices.Contains(hashes, p.decisive()) }

func (p Pin) decisive() string {
	return cmp.Or(p.Hashes.Of(pluginstore.FilesScheme), p.Hashes.Of(pluginstore.ModuleScheme))
}

// Names lists the pinned plugins in order.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Plugins)) }

// Pin returns what is pinned of a plugin for this machine. It is nil if the file
// does not have the plugin.
func (f *File) Pin(name string) (*Pin, error) {
	plugin, pinned := f.Plugins[name]
	if !pinned {
		return nil, nil
	}
	for _, platform := range []string{Here, Anywhere} {
		if pin, ok := plugin.Platforms[platform]; ok {
			return &pin, nil
		}
	}
	return nil, refusal.Errorf("%s pins the plugin %s for %s, but not for %s: add that with `sandcastle plugin install --pin SOURCE`",
		f.Path, name, strings.Join(slices.Sorted(maps.Keys(plugin.Platforms)), ", "), Here)
}

// Set pins a plugin, and returns the other platforms whose pins it drops: those for
// another version, or all if this one is for Anywhere.
func (f *File) Set(name, version, platform string, pin Pin) (dropped []string) {
	plugin, ok := f.Plugins[name]
	if !ok || plugin.Version != version || platform == Anywhere {
		delete(plugin.Platforms, platform)
		dropped = slices.Sorted(maps.Keys(plugin.Platforms))
		plugin = Plugin{Version: version, Platforms: map[string]Pin{}}
	}
	plugin.Platforms[platform] = pin
	f.Plugins[name] = plugin
	return dropped
}

// Read returns the lock file of the project in dir. If there is none, it is empty.
func Read(dir string) (*File, error) {
	f := &File{Format: format, Plugins: map[string]Plugin{}}
	if dir == "" {
		return f, nil
	}
	f.Path = filepath.Join(dir, Folder, "plugins.lock")
	if err := files.CheckRegular(f.Path); err != nil {
		return nil, refusal.Of(err)
	}
	text, err := textfile.Read(f.Path, maxFile)
	if files.Absent(err) {
		return f, nil
	} else if err != nil {
		return nil, refusal.Of(err)
	}
	f.Format = 0
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(f)
	if f.Format > format {
		return nil, refusal.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", f.Path, f.Format, format)
	}
	if err = cmp.Or(located(err), f.check()); err != nil {
		return nil, refusal.Errorf("%s: %w\nRestore it from git, or delete it and pin again with `sandcastle plugin install --pin SOURCE`", f.Path, err)
	}
	return f, nil
}

func located(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: unknown key %.100q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	return err
}

func (f *File) check() error {
	if f.Format != format {
		return fmt.Errorf("it must start with `version = %d`", format)
	}
	for _, name := range f.Names() {
		if !pluginstore.ValidName(name) {
			return fmt.Errorf("%.100q is not the name of a plugin", name)
		}
		if len(f.Plugins[name].Platforms) == 0 {
			return fmt.Errorf("the plugin %s has no platform", name)
		}
		for platform, pin := range f.Plugins[name].Platforms {
			if pin.Source == "" || pin.decisive() == "" {
				return fmt.Errorf("the plugin %s needs a source for %.40q, and a hash that starts with %s or %s", name, platform, pluginstore.FilesScheme, pluginstore.ModuleScheme)
			}
		}
	}
	return nil
}

// Write replaces the file, or removes it if nothing is pinned.
func (f *File) Write() error {
	folder := filepath.Dir(f.Path)
	if info, err := os.Lstat(folder); err == nil && !info.IsDir() {
		return refusal.Errorf("%s is a link or a file: make it a plain folder, or remove it", folder)
	}
	if len(f.Plugins) == 0 {
		return os.Remove(f.Path)
	}
	text, err := toml.Marshal(f)
	if err = errors.Join(err, os.MkdirAll(folder, 0o777)); err != nil {
		return err
	}
	return files.Replace(f.Path, append([]byte(heading), text...), 0o666)
}

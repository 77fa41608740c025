package plugininstall

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginlock"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

func (c *change) lockFile() (*pluginlock.File, error) {
	if c.place.Project == "" {
		return nil, refusal.Errorf("there is no project here to have a lock file: run this in a repository")
	}
	return pluginlock.Read(c.place.Project)
}

func (c *change) pin(lock *pluginlock.File, s *staged, platform string) error {
	pin := pluginlock.Pin{Source: s.Source, Hashes: s.Hashes}
	switch rel, inside := files.Within(c.place.Project, withoutLinks(s.from.file)); {
	case s.from.goPackage != "":
		pin.Hashes = pluginstore.Hashes{s.Hashes.Of(pluginstore.ModuleScheme)}
	case s.from.url != nil:
		if s.from.url.User != nil || s.from.url.RawQuery != "" {
			c.Warn("the URL's login and query are left out of the lock file: if the server needs them, others must install from a URL of their own")
		}
	case inside:
		pin.Source = "./" + rel
	default:
		c.Warn("the pinned source is a file on this machine, so others must get it from you: a URL or a Go package would serve them")
	}
	if dropped := lock.Set(s.name, s.Version, platform, pin); len(dropped) > 0 {
		c.Warn(fmt.Sprintf("the earlier pins for %s are dropped: add a platform with --pin --platform", strings.Join(dropped, ", ")))
	}
	return lock.Write()
}

// withoutLinks spells a file's folder as a project's is spelt.
func withoutLinks(file string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		return filepath.Join(dir, filepath.Base(file))
	}
	return file
}

// pinElsewhere adds a platform to a pinned plugin. That build cannot be asked its version.
func (c *change) pinElsewhere(lock *pluginlock.File, s *staged, platform string) (Installed, error) {
	pinned, ok := lock.Plugins[s.name]
	if !ok {
		return Installed{}, refusal.Errorf("the plugin %s is not pinned yet: pin it for this machine first, and then for %s", s.name, platform)
	}
	s.Version = pinned.Version
	installed := s.report()
	installed.Path, installed.PinnedFor = "", platform
	return installed, c.pin(lock, s, platform)
}

// Wanted is a pinned plugin that the user does not have.
type Wanted struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Source  string `json:"source"`

	from source
	pin  pluginlock.Pin
}

// Missing lists what the project's lock file wants. It fetches and runs nothing.
func (in Installer) Missing() (missing []Wanted, err error) {
	locator, err := pluginhost.PlaceOf(in.Dir).Locator()
	if err != nil {
		return nil, err
	}
	if len(locator.Lock.Plugins) == 0 {
		return nil, refusal.Errorf("no plugin is pinned here, so say which to install: a file, an https URL with --sha256, or a Go package")
	}
	for _, name := range locator.Lock.Names() {
		if _, err := locator.Locate(name); err == nil {
			continue
		}
		pin, err := locator.Lock.Pin(name)
		if err != nil {
			return nil, err
		}
		from, err := parseSource(pin.Source, locator.Project)
		if err != nil {
			return nil, fmt.Errorf("%s: the source of %s: %w", locator.Lock.Path, name, err)
		}
		if from.url != nil && from.String() != from.url.String() { // What the user agrees to is all that is sent.
			return nil, refusal.Errorf("%s: the URL of %s has a login or a query: take that out", locator.Lock.Path, name)
		}
		missing = append(missing, Wanted{Name: name, Version: locator.Lock.Plugins[name].Version, Source: from.String(), from: from, pin: *pin})
	}
	return missing, nil
}

// Supply installs a plugin that the user has agreed to. Since a repository chose it,
// it is used only where it is pinned.
func (in Installer) Supply(ctx context.Context, w Wanted) (Installed, error) {
	c, err := in.begin(ctx)
	if err != nil {
		return Installed{}, err
	}
	defer c.End()
	scheme := pluginstore.FetchedScheme
	if w.from.goPackage != "" {
		scheme = pluginstore.ModuleScheme
	}
	s, err := c.stage(ctx, w.from, w.Name, w.pin.Hashes.Of(scheme))
	if err != nil {
		return Installed{}, err
	}
	if !w.pin.Admits(s.Hashes) {
		return Installed{}, s.mismatch(s.Hashes.Of(pluginstore.FilesScheme), "the pinned one")
	}
	s.Pinned = true
	if err := c.keep(ctx, s); err != nil {
		return Installed{}, err
	}
	return s.report(), nil
}

package pluginhost

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginlock"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Place is where plugins are used. Either folder may be empty.
type Place struct {
	// Checkout is the repository's root. No plugin in it is used.
	Checkout string
	// Project has the .sandcastle whose lock file applies.
	Project string
}

// PlaceOf returns the place of a folder, without asking git.
func PlaceOf(dir string) Place {
	return Place{Checkout: files.Nearest(dir, ".git"), Project: files.Nearest(dir, pluginlock.Folder, ".git")}
}

// Location is where a plugin is.
type Location struct {
	Name string
	// Path is empty if it is not installed.
	Path string
	// Source is what `sandcastle plugin install` had it from, if anything.
	Source string
	// Pinned is set if the project's lock file has it.
	Pinned bool

	// hash is set if its files have been verified.
	hash string
}

// Locator finds the plugins of a place, and runs none.
type Locator struct {
	Place
	Lock *pluginlock.File
	// dirs are where plugins may be, best first.
	dirs []string
}

// Locator reads the place's lock file.
func (p Place) Locator() (*Locator, error) {
	lock, err := pluginlock.Read(p.Project)
	return &Locator{Place: p, Lock: lock, dirs: searchDirs(p.Checkout)}, err
}

func searchDirs(checkout string) []string {
	self, _ := os.Executable() // Without it, that place is skipped.
	if resolved, err := filepath.EvalSymlinks(self); err == nil {
		self = resolved
	}
	return files.Trustworthy(slices.Concat(
		[]string{filepath.Dir(self)},
		filepath.SplitList(os.Getenv("SANDCASTLE_PLUGIN_PATH")),
		[]string{pluginstore.Dir()},
		filepath.SplitList(os.Getenv("PATH")),
	), checkout)
}

// Names lists, in order, the plugins that are installed or pinned.
func (l *Locator) Names() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(installed(l.Checkout), l.Lock.Names()...))))
}

func installed(checkout string) (names []string) {
	for _, dir := range searchDirs(checkout) {
		entries, _ := os.ReadDir(dir) // Search paths list folders that do not exist.
		for _, entry := range entries {
			if name, ok := strings.CutPrefix(entry.Name(), pluginstore.Prefix); ok && pluginstore.ValidName(name) && usable(filepath.Join(dir, entry.Name()), checkout) {
				names = append(names, name)
			}
		}
	}
	return names
}

// usable reports whether path is a program, and no link into the checkout.
func usable(path, checkout string) bool {
	return files.IsProgram(path) && len(files.Trustworthy([]string{path}, checkout)) > 0
}

// Locate finds a plugin. If it is pinned, it is an error to find no such files.
func (l *Locator) Locate(name string) (Location, error) {
	found := l.search(name)
	pin, err := l.Lock.Pin(name)
	if found.Pinned = pin != nil || err != nil; pin == nil {
		return found, err
	}
	// An agent could write the receipts and the cached hashes of a store in the checkout.
	hashProgram, packages := pluginstore.Hash, []pluginstore.Package(nil)
	if slices.Contains(l.dirs, pluginstore.Dir()) {
		hashProgram, packages = pluginstore.HashProgram, pluginstore.Packages(name)
	}
	for _, p := range packages {
		// A version that the user has replaced is not for a lock file to bring back.
		if pin.Admits(p.Hashes) && (p.Pinned || p.Path() == found.Path) {
			if found.Path, found.Source = p.Path(), p.Source; p.Intact() {
				found.hash = p.Hashes.Of(pluginstore.FilesScheme)
				return found, nil
			}
		}
	}
	if found.Path == "" {
		return found, refusal.Errorf("the plugin %s is pinned in %s, but is not installed: run `sandcastle plugin install`", name, l.Lock.Path)
	}
	if found.Source == "" {
		if found.hash, err = hashProgram(found.Path); err != nil || pin.Admits(pluginstore.Hashes{found.hash}) {
			return found, err
		}
	}
	return found, refusal.Errorf("the plugin %s differs from the one that %s pins, so it was not started: run `sandcastle plugin install` for the pinned one, or `sandcastle plugin install --pin SOURCE` to pin another",
		found.Path, l.Lock.Path)
}

func (l *Locator) search(name string) Location {
	for _, dir := range l.dirs {
		if path := filepath.Join(dir, pluginstore.Prefix+name); pluginstore.ValidName(name) && usable(path, l.Checkout) {
			// Started by its own path, a script finds the files beside it.
			if p, ok := pluginstore.Linked(path); ok {
				return Location{Name: name, Path: p.Path(), Source: p.Source}
			}
			return Location{Name: name, Path: path}
		}
	}
	return Location{Name: name}
}

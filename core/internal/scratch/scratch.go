// Package scratch gives work that has no repository a folder in the user's cache.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Folder is private, and is its maker's for as long as that process lives.
type Folder struct {
	Dir   string
	cache string
	alive *lock.Lock
}

// New makes a folder, having removed those of processes that died.
func New() (*Folder, error) {
	cache := os.Getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(cache) {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	if !filepath.IsAbs(cache) {
		return nil, errors.New("there is no folder for a cache: set HOME or XDG_CACHE_HOME to an absolute path")
	}
	cache = filepath.Join(cache, "sandcastle")
	err := os.MkdirAll(filepath.Join(cache, "scratch-1"), 0o700)
	if err == nil {
		cache, err = filepath.EvalSymlinks(cache)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: set XDG_CACHE_HOME to a folder that you can write", err)
	}
	all := filepath.Join(cache, "scratch-1")
	entries, _ := os.ReadDir(all) // What is not swept now is the next time.
	for _, entry := range entries {
		if name, isLock := strings.CutSuffix(entry.Name(), ".lock"); isLock {
			if dead, err := take(cache, filepath.Join(all, name)); err == nil {
				_ = dead.Remove()
			}
		}
	}
	for {
		// Another's sweep may take a new lock first.
		if f, err := take(cache, filepath.Join(all, rand.Text())); err == nil {
			return f, os.Mkdir(f.Dir, 0o700)
		} else if !errors.Is(err, lock.ErrHeld) {
			return nil, err
		}
	}
}

func take(cache, dir string) (*Folder, error) {
	alive, err := lock.Try(dir + ".lock")
	return &Folder{Dir: dir, cache: cache, alive: alive}, err
}

// Cache is the path of a folder that lasts, and into which files can be moved from this one.
func (f *Folder) Cache(name string) string { return filepath.Join(f.cache, name) }

// Remove removes the folder, or leaves it for a later sweep.
func (f *Folder) Remove() error {
	if err := files.RemoveAll(f.Dir); err != nil {
		f.alive.Release()
		return err
	}
	f.alive.Remove()
	return nil
}

package scaffold

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// cacheVariables say where the programs of each preset keep their downloads and builds.
var cacheVariables = map[string][]string{
	"go":   {"GOCACHE", "GOMODCACHE"},
	"npm":  {"npm_config_cache"},
	"pypi": {"PIP_CACHE_DIR", "UV_CACHE_DIR"},
}

// Cache is a folder that all of a project's sandboxes could write. It is never one of the
// user's own caches, from which the host would run what an agent had put there.
type Cache struct {
	Folder, MountPoint string
	Variables          []Variable
}

// Variable is one of a sandbox's environment.
type Variable struct{ Name, Value string }

// SharedCache is the one that a new config offers, if the sandbox and the project can use one.
func (p *Plan) SharedCache() *Cache {
	cache := &Cache{Folder: "~/.cache/sandcastle/projects/" + files.Slug(filepath.Base(p.Uses.Root)), MountPoint: "/cache"}
	for _, preset := range p.Project.Presets() {
		for _, name := range cacheVariables[preset] {
			cache.Variables = append(cache.Variables, Variable{name, path.Join(cache.MountPoint, strings.ToLower(name))})
		}
	}
	if len(cache.Variables) == 0 || p.HasConfig || p.Uses.Sandbox.Isolation == sdk.Isolated {
		return nil
	}
	return cache
}

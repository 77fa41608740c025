// Package pluginnew writes the Go module that a plugin's author starts from.
package pluginnew

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// The underscore keeps Go from taking these for programs of Sandcastle's own.
//
//go:embed all:_skeleton
var skeleton embed.FS

// Request is a module to write.
type Request struct {
	Kind pluginhost.Kind
	Name string
	// Dir is the folder to make it in, under the name of its program.
	Dir string
	// Module is its path, and SDK a checkout of Sandcastle to build with. Both may be empty.
	Module, SDK string
}

// Module is one that has been written.
type Module struct {
	Dir   string   `json:"dir"`
	Files []string `json:"files"`
	// SDK is the checkout that go.mod leads to, if it requires no release.
	SDK string `json:"sdk,omitempty"`
}

// Write makes the module. It overwrites nothing.
func Write(r Request) (Module, error) {
	r.Name = strings.TrimPrefix(r.Name, pluginstore.Prefix)
	r.Module = cmp.Or(r.Module, "example.com/"+pluginstore.Prefix+r.Name)
	switch {
	case r.Kind != pluginhost.Agent && r.Kind != pluginhost.Sandbox:
		return Module{}, refusal.Errorf("a provider is an agent or a sandbox, not %.40q", r.Kind)
	case !pluginstore.ValidName(r.Name):
		return Module{}, refusal.Errorf("%.100q cannot be a plugin's name: use up to 64 lower-case letters, digits, dashes and underscores", r.Name)
	case !regexp.MustCompile(`^\w[\w.~-]*(/[\w~-][\w.~-]*)*$`).MatchString(r.Module):
		return Module{}, refusal.Errorf("%.100q is not a module's path, such as github.com/you/%s%s", r.Module, pluginstore.Prefix, r.Name)
	}
	dir, err := filepath.Abs(filepath.Join(r.Dir, pluginstore.Prefix+r.Name))
	if err == nil && r.SDK != "" {
		r.SDK, err = filepath.Abs(r.SDK)
	}
	if err != nil {
		return Module{}, err
	}
	contents, checkout, err := moduleFiles(r.Module, r.SDK)
	if err != nil {
		return Module{}, err
	}
	key := strings.ToUpper(strings.ReplaceAll(r.Name, "-", "_")) + "_API_KEY"
	if key[0] <= '9' {
		key = "_" + key
	}
	fill := strings.NewReplacer("PLUGIN_NAME", r.Name, "PLUGIN_KIND", string(r.Kind), "PLUGIN_KEY", key)
	for _, folder := range []string{"both", string(r.Kind)} {
		names, _ := fs.Glob(skeleton, "_skeleton/"+folder+"/*") // They are compiled in.
		for _, name := range names {
			text, _ := skeleton.ReadFile(name)
			contents[path.Base(name)] = fill.Replace(string(text))
		}
	}

	m := Module{Dir: dir, Files: slices.Sorted(maps.Keys(contents)), SDK: checkout}
	if err := os.Mkdir(m.Dir, 0o777); errors.Is(err, fs.ErrExist) {
		return Module{}, refusal.Errorf("%s is there already: move it, or choose another name", m.Dir)
	} else if err != nil {
		return Module{}, err
	}
	for name, text := range contents {
		if err := os.WriteFile(filepath.Join(m.Dir, name), []byte(text), 0o666); err != nil {
			return Module{}, errors.Join(err, files.RemoveAll(m.Dir))
		}
	}
	return m, nil
}

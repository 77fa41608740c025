// Package pluginstore keeps installed plugins in the user's data folder:
//
//	sandcastle-plugin-NAME          a link to the program of the version in general use
//	.packages/NAME/ID/files/        all that one version came with
//	.packages/NAME/ID/receipt.json  where that came from
//
// Versions lie side by side, so that projects can pin different ones.
package pluginstore

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Prefix and a plugin's name make the name of its program.
const Prefix = "sandcastle-plugin-"

const (
	packagesDir = ".packages"
	filesDir    = "files"
	receiptFile = "receipt.json"
	maxReceipt  = 1 << 20
)

// ValidName reports whether a plugin or a provider may be called so.
func ValidName(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && name[0] != '_' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

// Dir is the store's folder, which may not exist. Without a home it is not absolute.
func Dir() string {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(os.Getenv("HOME"), ".local", "share")
	}
	return filepath.Join(data, "sandcastle", "plugins")
}

// Package is one installed version of a plugin.
type Package struct {
	Version string `json:"version"`
	Source  string `json:"source"`
	// Program is a path among its files.
	Program string `json:"program"`
	// Hashes are of its source and of its files as they were installed.
	Hashes Hashes `json:"hashes"`
	// Pinned is set if a project has pinned it, and so it outlasts an upgrade.
	Pinned bool `json:"pinned"`

	dir string
}

// Path is the absolute path of the program.
func (p Package) Path() string { return filepath.Join(p.dir, filesDir, p.Program) }

// Intact reports whether the files are as they were installed.
func (p Package) Intact() bool {
	hash, err := cachedHash(filepath.Join(p.dir, filesDir), filepath.Join(p.dir, "verified"), time.Now())
	return err == nil && slices.Contains(p.Hashes, hash)
}

// Names lists the plugins that have a package.
func Names() (names []string) {
	entries, _ := os.ReadDir(filepath.Join(Dir(), packagesDir)) // There may be no store yet.
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Packages returns the versions of a plugin.
func Packages(name string) (all []Package) {
	parent := filepath.Join(Dir(), packagesDir, name)
	entries, _ := os.ReadDir(parent) // It may have none.
	for _, entry := range entries {
		if p, ok := read(filepath.Join(parent, entry.Name())); ok {
			all = append(all, p)
		}
	}
	return all
}

// Linked returns the package that a link in the store leads to, if path is one.
func Linked(path string) (Package, bool) {
	target, _ := os.Readlink(path) // Anything else leads to no package.
	steps := strings.Split(target, "/")
	if len(steps) < 5 || steps[0] != packagesDir {
		return Package{}, false
	}
	return read(filepath.Join(filepath.Dir(path), filepath.Join(steps[:3]...)))
}

func read(dir string) (Package, bool) {
	p := Package{dir: dir}
	receipt, err := files.ReadIn(dir, receiptFile, maxReceipt)
	return p, err == nil && json.Unmarshal(receipt, &p) == nil
}

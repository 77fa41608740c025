package mounts

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxPath = 4096
	// private holds the git directories in every sandbox.
	private = "/sandcastle"
)

// Target makes a user's sandbox path absolute. It refuses the places that every
// sandbox needs (the workspace and what is above it, /sandcastle, any .git or
// .sandcastle in the workspace) and those that would displace a required mount.
func (b Bases) Target(name string, required []sdk.Mount) (string, error) {
	if err := checkPath("sandbox", name); err != nil {
		return "", err
	}
	if rest, ok := underHome(name); ok {
		name = path.Join(b.Home, rest)
	}
	target := b.inSandbox(name)
	switch {
	case Within(b.Workspace, target):
		return "", reserved(b.Workspace)
	case Within(target, private):
		return "", reserved(private)
	}
	for at := target; at != b.Workspace && Within(at, b.Workspace); at = path.Dir(at) {
		// The workspace may be on a file system that ignores case.
		if base := strings.ToLower(path.Base(at)); base == ".git" || base == ".sandcastle" {
			return "", reserved(at)
		}
	}
	for _, m := range required {
		// Inside a writable one, such as a submodule, it hides only working files.
		if place := b.inSandbox(m.Sandbox); Within(place, target) || m.ReadOnly && Within(target, place) {
			return "", reserved(place)
		}
	}
	return target, nil
}

func reserved(place string) error {
	return fmt.Errorf("the sandbox needs %s for itself; choose another place", place)
}

// Within reports whether a clean, absolute sandbox path is dir or lies under it.
func Within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

func (b Bases) inSandbox(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(b.Workspace, name)
}

// source returns the real path of a user's host path.
func (b Bases) source(name string) (string, error) {
	if err := checkPath("host", name); err != nil {
		return "", err
	}
	rest, inHome := underHome(name)
	switch {
	case inHome && b.HostHome == "":
		return "", errors.New("HOME is not set, so ~ means nothing; give an absolute path")
	case inHome:
		name = filepath.Join(b.HostHome, rest)
	case !filepath.IsAbs(name) && b.Repository == "":
		return "", errors.New("there is no repository for it to be relative to; give an absolute path")
	case !filepath.IsAbs(name):
		name = filepath.Join(b.Repository, name)
	}
	resolved, err := filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s does not exist on the host; create it or remove the mount", quoted(name))
	}
	if err != nil {
		return "", err
	}
	return resolved, b.checkLinks(name, resolved)
}

func underHome(name string) (rest string, ok bool) {
	if name == "~" {
		return "", true
	}
	return strings.CutPrefix(name, "~/")
}

func checkPath(side, name string) error {
	if name == "" || len(name) > maxPath || strings.ContainsRune(name, 0) {
		return fmt.Errorf("the %s path must be 1 to %d bytes, none of them NUL", side, maxPath)
	}
	return nil
}

// quoted quotes a path that could otherwise forge lines on a terminal.
func quoted(name string) string {
	if text := strconv.Quote(name); text[1:len(text)-1] != name {
		return text
	}
	return name
}

package mounts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Point is a file or folder on the host that must exist for a mount's sake.
// An engine would make it too, but as root.
type Point struct {
	// Root is a shared host folder, and Path is relative to it.
	Root string `json:"root"`
	Path string `json:"path"`
	File bool   `json:"file,omitempty"`
	// Keep is set where another sandbox may use it too: removing a mount point on
	// the host undoes the mount in every container.
	Keep bool `json:"keep,omitempty"`
}

// MissingPoints lists the mount points to make, parents first.
func (l Layout) MissingPoints() ([]Point, error) {
	var all []Point
	for _, target := range l.Targets() {
		under, rel, onHost := l.Enclosing(target)
		if !onHost {
			continue
		}
		missing, err := missingBelow(under.Host, rel)
		if err == nil && len(missing) > 0 && under.ReadOnly {
			err = fmt.Errorf("it does not exist, and %s is read-only; create it in %s", under.Sandbox, under.Host)
		}
		if err != nil {
			return nil, sdk.Failf(sdk.FailureInvalid, "cannot mount at %s: %v", target, err)
		}
		for _, name := range missing {
			all = append(all, Point{
				Root: under.Host, Path: name,
				File: name == rel && l.isFile(target),
				Keep: l.required[target] || !Within(target, l.bases.Workspace) || !l.required[under.Sandbox],
			})
		}
	}
	return all, nil
}

// missingBelow returns the steps of a path that do not exist. It refuses links,
// which an engine would follow to wherever an agent had pointed them.
func missingBelow(root, rel string) (missing []string, err error) {
	name := ""
	for step := range strings.SplitSeq(rel, "/") {
		name = filepath.Join(name, step)
		info, err := os.Lstat(filepath.Join(root, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, name)
		case err != nil:
			return nil, err
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%s is a symbolic link; remove it or choose another place", filepath.Join(root, name))
		}
	}
	return missing, nil
}

func (l Layout) isFile(target string) bool {
	for _, m := range l.Binds {
		if m.Sandbox == target {
			info, err := os.Stat(m.Host)
			return err == nil && !info.IsDir()
		}
	}
	return false
}

// Make makes the mount point, and follows no link out of its root.
func (m Point) Make() error {
	root, err := os.OpenRoot(m.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if !m.File {
		return root.MkdirAll(m.Path, 0o755)
	}
	file, err := root.OpenFile(m.Path, os.O_CREATE|os.O_RDONLY, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

// RemovePoints takes back those that are still empty. Any that cannot be removed
// holds someone's work or is gone already, so there is nothing to report.
func RemovePoints(points []Point) {
	for _, m := range slices.Backward(points) {
		if m.Keep {
			continue
		}
		root, err := os.OpenRoot(m.Root)
		if err != nil {
			continue
		}
		if info, err := root.Lstat(m.Path); err == nil && (info.IsDir() || m.File && info.Size() == 0) {
			_ = root.Remove(m.Path)
		}
		_ = root.Close()
	}
}

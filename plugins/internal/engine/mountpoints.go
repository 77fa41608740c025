package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// mountPoint is a file or folder on the host that must exist for a mount's sake.
// The engine would make it too, but as root.
type mountPoint struct {
	// Root is a shared host folder, and Path is relative to it.
	Root string `json:"root"`
	Path string `json:"path"`
	File bool   `json:"file,omitempty"`
	// Keep is set where another sandbox may use it too: removing a mount point on
	// the host undoes the mount in every container.
	Keep bool `json:"keep,omitempty"`
}

// missingPoints lists the mount points to make, parents first.
func (l layout) missingPoints() ([]mountPoint, error) {
	var all []mountPoint
	for _, target := range l.targets() {
		under, rel, onHost := l.enclosing(target)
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
			all = append(all, mountPoint{
				Root: under.Host, Path: name,
				File: name == rel && l.isFile(target),
				Keep: l.required[target] || !mounts.Within(target, workspace) || under.Sandbox != workspace && !l.required[under.Sandbox],
			})
		}
	}
	return all, nil
}

// missingBelow returns the steps of a path that do not exist. It refuses links,
// which the engine would follow to wherever an agent had pointed them.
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

func (l layout) isFile(target string) bool {
	for _, m := range l.binds {
		if m.Sandbox == target {
			info, err := os.Stat(m.Host)
			return err == nil && !info.IsDir()
		}
	}
	return false
}

func (m mountPoint) make() error {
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

// removePoints takes back those that are still empty. Any that cannot be removed
// holds someone's work or is gone already, so there is nothing to report.
func removePoints(points []mountPoint) {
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

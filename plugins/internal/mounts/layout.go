package mounts

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Layout is everything that is mounted in a container, by absolute paths.
type Layout struct {
	// Binds start with the workspace.
	Binds []sdk.Mount
	// Tmpfs and Volumes are the places of the mounts that the host has no part in.
	Tmpfs, Volumes []string

	bases    Bases
	required map[string]bool
}

// Lay joins the workspace, the user's mounts and those that the request requires.
// It refuses what Resolve does.
func Lay(options []Option, bases Bases, request sdk.CreateRequest) (Layout, error) {
	shared, err := Resolve(options, bases, request.Mounts)
	if err != nil {
		return Layout{}, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	l := Layout{
		Binds:    append([]sdk.Mount{{Host: request.Workspace, Sandbox: bases.Workspace}}, shared...),
		bases:    bases,
		required: map[string]bool{bases.Workspace: true},
	}
	// An engine takes one mount for a place.
	if at := slices.IndexFunc(shared, func(m sdk.Mount) bool { return m.Sandbox == bases.Workspace }); at >= 0 {
		l.Binds = slices.Concat(shared[at:at+1], shared[:at], shared[at+1:])
	}
	for _, m := range request.Mounts {
		l.required[bases.inSandbox(m.Sandbox)] = true
		l.pinParents(bases.inSandbox(m.Sandbox))
	}
	return l, nil
}

// pinParents binds the folders above a required mount in the workspace onto
// themselves. A mount point cannot be renamed, but its parents can, and that
// would leave its place on the host free for the agent to fill.
func (l *Layout) pinParents(target string) {
	for dir := path.Dir(target); Within(dir, l.bases.Workspace); dir = path.Dir(dir) {
		if under, rel, ok := l.Enclosing(dir); ok && !under.ReadOnly && !l.Bound(dir) {
			l.Binds = append(l.Binds, sdk.Mount{Host: filepath.Join(under.Host, rel), Sandbox: dir})
			l.required[dir] = true
		}
	}
}

// Required reports whether the host's safety rests on the mount at target.
func (l Layout) Required(target string) bool { return l.required[target] }

// Bound reports whether something of the host's is mounted at target.
func (l Layout) Bound(target string) bool {
	return slices.ContainsFunc(l.Binds, func(m sdk.Mount) bool { return m.Sandbox == target })
}

// Enclosing returns the bind mount that a target's mount point lies in, and the
// path from there. It fails if the mount point is not on the host.
func (l Layout) Enclosing(target string) (under sdk.Mount, rel string, ok bool) {
	for dir := path.Dir(target); dir != "/" && !slices.Contains(l.Tmpfs, dir); dir = path.Dir(dir) {
		if at := slices.IndexFunc(l.Binds, func(m sdk.Mount) bool { return m.Sandbox == dir }); at >= 0 {
			return l.Binds[at], strings.TrimPrefix(target, dir+"/"), true
		}
	}
	return sdk.Mount{}, "", false
}

// Targets lists the places of all mounts, parents first.
func (l Layout) Targets() []string {
	all := slices.Concat(l.Volumes, l.Tmpfs)
	for _, m := range l.Binds {
		all = append(all, m.Sandbox)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// HomeParents lists the folders of the container's own that lie between the home
// and a mount. An engine makes the missing ones for root, which would keep the
// agent out of its own ~/.config.
func (l Layout) HomeParents() []string {
	var dirs []string
	for _, target := range l.Targets() {
		for dir := path.Dir(target); dir != l.bases.Home && Within(dir, l.bases.Home); dir = path.Dir(dir) {
			if _, _, onHost := l.Enclosing(dir); !onHost && !slices.Contains(l.Tmpfs, dir) && !l.Bound(dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

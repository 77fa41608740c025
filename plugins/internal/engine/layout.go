package engine

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// layout is everything that is mounted in a sandbox, by absolute paths.
type layout struct {
	// binds start with the workspace.
	binds []sdk.Mount
	tmpfs map[string][]string
	// volumes are those that the image declares.
	volumes []string
	// required has the places of the mounts that the host asked for.
	required map[string]bool
}

func (p plan) layout(request sdk.CreateRequest, guestCopy string) (layout, error) {
	shared, err := mounts.Resolve(p.mounts, p.bases, request.Mounts)
	if err != nil {
		return layout{}, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	l := layout{
		binds: append([]sdk.Mount{
			{Host: request.Workspace, Sandbox: workspace},
			{Host: guestCopy, Sandbox: guestPath, ReadOnly: true},
		}, shared...),
		tmpfs:    maps.Clone(p.tmpfs),
		required: map[string]bool{},
	}
	for _, m := range request.Mounts {
		l.required[absolute(m.Sandbox)] = true
	}
	for _, m := range request.Mounts {
		l.pinParents(absolute(m.Sandbox))
	}
	for target := range l.tmpfs {
		if l.bound(target) {
			return l, sdk.Failf(sdk.FailureInvalid, "%s is both a tmpfs and a mount; remove one of them", target)
		}
	}
	if _, chosen := l.tmpfs["/tmp"]; p.ReadOnly && !chosen && !l.bound("/tmp") {
		l.tmpfs["/tmp"] = []string{"mode=1777"}
	}
	if p.image.Config != nil {
		for volume := range p.image.Config.Volumes {
			l.volumes = append(l.volumes, path.Join("/", volume))
		}
	}
	return l, nil
}

// pinParents binds the folders above a required mount in the workspace onto
// themselves. A mount point cannot be renamed, but its parents can, and that
// would leave its place on the host free for the agent to fill.
func (l *layout) pinParents(target string) {
	for dir := path.Dir(target); mounts.Within(dir, workspace); dir = path.Dir(dir) {
		if under, rel, ok := l.enclosing(dir); ok && !under.ReadOnly && !l.bound(dir) {
			l.binds = append(l.binds, sdk.Mount{Host: filepath.Join(under.Host, rel), Sandbox: dir})
			l.required[dir] = true
		}
	}
}

func (l layout) bound(target string) bool {
	return slices.ContainsFunc(l.binds, func(m sdk.Mount) bool { return m.Sandbox == target })
}

// enclosing returns the bind mount that a target's mount point lies in, and the
// path from there. It fails if the mount point is not on the host.
func (l layout) enclosing(target string) (under sdk.Mount, rel string, ok bool) {
	for dir := path.Dir(target); dir != "/"; dir = path.Dir(dir) {
		if _, inMemory := l.tmpfs[dir]; inMemory {
			break
		}
		if at := slices.IndexFunc(l.binds, func(m sdk.Mount) bool { return m.Sandbox == dir }); at >= 0 {
			return l.binds[at], strings.TrimPrefix(target, dir+"/"), true
		}
	}
	return sdk.Mount{}, "", false
}

// targets lists the places of all mounts, parents first.
func (l layout) targets() []string {
	all := slices.AppendSeq(slices.Clone(l.volumes), maps.Keys(l.tmpfs))
	for _, m := range l.binds {
		all = append(all, m.Sandbox)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// homeParents lists the folders of the container's own that lie between the home
// and a mount. The engine makes the missing ones for root, which would keep the
// agent out of its own ~/.config.
func (l layout) homeParents() []string {
	var dirs []string
	for _, target := range l.targets() {
		for dir := path.Dir(target); dir != home && mounts.Within(dir, home); dir = path.Dir(dir) {
			_, inMemory := l.tmpfs[dir]
			if _, _, onHost := l.enclosing(dir); !onHost && !inMemory && !l.bound(dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(workspace, name)
}

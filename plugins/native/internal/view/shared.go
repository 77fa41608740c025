package view

import (
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// sharedSteps places the workspace, and then the mounts.
func (b *builder) sharedSteps(shared []sdk.Mount) []Step {
	workspace := realPath(b.host.Workspace)
	steps := []Step{{Kind: Writable, Path: Workspace, From: workspace}}
	if state, inside := relocate(realPath(b.host.StateDir), workspace, Workspace); inside {
		steps = append(steps, Step{Kind: Cover, Path: state})
	}
	for _, m := range shared {
		step := Step{Kind: Writable, Path: m.Sandbox, From: b.source(m.Host, workspace)}
		if m.ReadOnly {
			step.Kind = ReadOnly
		}
		steps = append(steps, step)
		if !b.isRequired(m) {
			steps = append(steps, b.covers(step)...)
		}
	}
	return withPins(steps)
}

// source follows no link inside the workspace, where an agent may have put it.
func (b *builder) source(path, workspace string) string {
	for _, spelling := range []string{filepath.Clean(b.host.Workspace), workspace} {
		if inside, ok := relocate(filepath.Clean(path), spelling, workspace); ok {
			return inside
		}
	}
	return realPath(path)
}

func (b *builder) isRequired(m sdk.Mount) bool {
	return slices.ContainsFunc(b.host.Required, func(required sdk.Mount) bool {
		return filepath.Clean(required.Sandbox) == m.Sandbox || filepath.Join(Workspace, required.Sandbox) == m.Sandbox
	})
}

// covers hides the home and the sealed folders that lie under a user's mount.
func (b *builder) covers(mount Step) (steps []Step) {
	var covered []string
	for _, path := range slices.Sorted(slices.Values(slices.Concat(b.homes, b.sealed))) {
		if place, inside := relocate(path, mount.From, mount.Path); inside && path != mount.From && !withinAny(path, covered...) {
			covered = append(covered, path)
			steps = append(steps, Step{Kind: Cover, Path: place})
		}
	}
	return steps
}

// withPins pins the folders between each mount and a writable one above it. A
// mount point cannot be renamed, but it would move with its parent, and the
// agent could then put its own files at that path on the host.
func withPins(steps []Step) (pinned []Step) {
	writable, done := map[string]bool{Home: true, "/tmp": true, "/var/tmp": true}, map[string]bool{}
	for _, step := range steps {
		pinned = append(pinned, step)
		if top, loose := nearestAbove(writable, step.Path); loose {
			for dir := filepath.Dir(step.Path); dir != top && !done[dir]; dir = filepath.Dir(dir) {
				done[dir] = true
				pinned = append(pinned, Step{Kind: Pin, Path: dir})
			}
		}
		writable[step.Path] = step.Kind == Writable
	}
	return pinned
}

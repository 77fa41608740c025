package engine

import (
	"maps"
	"os"
	"path"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// layout is the mounts, with the options of each tmpfs.
type layout struct {
	mounts.Layout
	tmpfs map[string][]string
}

func (p plan) layout(request sdk.CreateRequest, guestCopy string) (layout, error) {
	shared, err := mounts.Lay(p.Mounts, p.bases, request)
	if err != nil {
		return layout{}, err
	}
	l := layout{Layout: shared, tmpfs: maps.Clone(p.tmpfs)}
	if err := l.coverEverySpelling(); err != nil {
		return l, err
	}
	l.Binds = slices.Insert(l.Binds, 1, sdk.Mount{Host: guestCopy, Sandbox: guestPath, ReadOnly: true})
	for target := range l.tmpfs {
		if l.Bound(target) {
			return l, sdk.Failf(sdk.FailureInvalid, "%s is both a tmpfs and a mount; remove one of them", target)
		}
	}
	if _, chosen := l.tmpfs["/tmp"]; p.ReadOnly && !chosen && !l.Bound("/tmp") {
		l.tmpfs["/tmp"] = []string{"mode=1777"}
	}
	l.Tmpfs = slices.Collect(maps.Keys(l.tmpfs))
	if p.image.Config != nil {
		for volume := range p.image.Config.Volumes {
			l.Volumes = append(l.Volumes, path.Join("/", volume))
		}
	}
	return l, nil
}

// coverEverySpelling is for an engine in a machine on a Mac.
func (l *layout) coverEverySpelling() error {
	for _, m := range l.Binds {
		if info, err := os.Stat(m.Host); err != nil || info.IsDir() || !l.Required(m.Sandbox) {
			continue
		}
		places, err := l.Spellings(m.Sandbox)
		if err != nil {
			return err
		}
		for _, m.Sandbox = range places[1:] {
			l.Binds = append(l.Binds, m)
		}
	}
	return nil
}

func absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(workspace, name)
}

package privategit

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// HostRefs lists the refs that the directory gets a copy of, and its own pin.
func (d *Dir) HostRefs(ctx context.Context) ([]git.Ref, error) {
	return d.Repo.Refs(ctx, "refs/heads", "refs/tags", "refs/remotes", d.Pin())
}

// Refresh brings the directory's copy of the HostRefs up to date. The refs that
// the agent has moved, its own branch and the one that it is on stay as they are.
func (d *Dir) Refresh(ctx context.Context, branch string, hostRefs []git.Ref) error {
	seed, now, err := d.readRefs()
	if err != nil {
		return err
	}
	kept, head := now.changedFrom(seed), seed[headName]
	own := git.BranchRef(branch)
	// To move a ref that is checked out would make its files look like a change.
	for _, name := range []string{own, d.OnRef()} {
		if now[name] != "" {
			kept[name] = now[name]
		}
	}
	if slices.ContainsFunc(hostRefs, func(ref git.Ref) bool { return ref.Commit == now[headName] }) {
		head = now[headName]
	}
	maps.DeleteFunc(kept, func(name, _ string) bool { return !strings.HasPrefix(name, "refs/") })
	// The branch keeps its own new commits, so after a run there is seldom more to pin.
	if slices.ContainsFunc(hostRefs, func(ref git.Ref) bool { return ref.ID != seed[ref.Name] && ref.Name != own && ref.Name != d.Pin() }) {
		if err := d.pinAll(ctx, head, hostRefs); err != nil {
			return err
		}
	}
	return d.giveRefs(head, hostRefs, kept)
}

// pinAll keeps head and the refs' commits from the host's garbage collection.
func (d *Dir) pinAll(ctx context.Context, head string, hostRefs []git.Ref) error {
	commits := []string{head}
	for _, ref := range hostRefs {
		if ref.Commit != "" {
			commits = append(commits, ref.Commit)
		}
	}
	pinned, err := d.Repo.Gather(ctx, commits, time.Now().Unix())
	if err != nil {
		return err
	}
	return d.Repo.UpdateRefs(ctx, "pin", git.RefUpdate{Name: d.Pin(), To: pinned})
}

// giveRefs writes the host's refs into the directory, beneath the ones to be kept.
func (d *Dir) giveRefs(head string, hostRefs []git.Ref, kept refs) error {
	var given []byte
	pin := d.Pin()
	for _, ref := range hostRefs {
		if ref.Commit != "" && ref.Name != pin {
			given = appendRef(given, ref.Name, ref.ID)
		}
	}
	packed := given
	if len(kept) > 0 {
		all := parseRefs(given)
		maps.Copy(all, kept)
		packed = all.format()
	}
	d.imported = nil
	if err := d.replace(filepath.Join(sharedName, "packed-refs"), packed); err != nil {
		return err
	}
	return d.replace(seedName, append(appendRef(nil, headName, head), given...))
}

// Reset puts the directory on a branch at a commit of the host's, with an index to
// match. Its tips must have been imported, and Refresh must follow.
func (d *Dir) Reset(ctx context.Context, branch, commit string) error {
	if err := d.giveIndex(ctx, commit); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.file(sharedName))
	if err != nil {
		return err
	}
	defer root.Close()
	ref := git.BranchRef(branch)
	if err := root.MkdirAll(filepath.Dir(ref), 0o777); err != nil {
		return err
	}
	if err := files.Create(root, ref, []byte(commit+"\n")); err != nil {
		return err
	}
	return d.replace(filepath.Join(sharedName, headName), []byte("ref: "+ref+"\n"))
}

func (d *Dir) giveIndex(ctx context.Context, commit string) error {
	next := d.file(nextName)
	if err := d.Repo.ExportIndex(ctx, next, commit, nil); err != nil {
		return err
	}
	return os.Rename(next, d.file(sharedName, "index"))
}

// replace writes a file in one step. A rename does not follow a link that the
// agent has put at its destination.
func (d *Dir) replace(name string, content []byte) error {
	next := d.file(nextName)
	if err := os.WriteFile(next, content, 0o666); err != nil {
		return err
	}
	return os.Rename(next, d.file(name))
}

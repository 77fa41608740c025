package worktree

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mirror"
	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Share readies the worktree for a sandbox, and returns the mounts that keep that
// sandbox away from the host's git directories, parents first.
func (w *Worktree) Share(ctx context.Context) ([]*pb.Mount, error) {
	if w.begun {
		if err := w.revisit(ctx); err != nil {
			return nil, err
		}
	}
	var mounts []*pb.Mount
	// Under head, surveying a part finds its submodules and adds them as parts.
	for position := 0; position < len(w.parts); position++ {
		p := w.parts[position]
		if p.gone {
			continue
		}
		var survey survey
		var err error
		if w.InPlace() {
			if survey, err = w.survey(ctx, position); err != nil {
				return nil, err
			}
		}
		if err := w.seed(ctx, position, survey.unseen); err != nil {
			return nil, err
		}
		private, err := p.private.Mounts(w.record.Repositories[position].Path)
		if err != nil {
			return nil, err
		}
		mounts = slices.Concat(mounts, survey.covers, private)
	}
	return w.anchored(mounts), w.store.Save(w.record)
}

// Mirrored describes a shared worktree for a sandbox that takes no mounts.
func (w *Worktree) Mirrored(ctx context.Context) (mirror.Worktree, error) {
	tree := mirror.Worktree{Dir: w.record.Dir}
	for position, p := range w.parts {
		if err := w.noticeIfGone(ctx, position); err != nil {
			return tree, err
		}
		tree.Repositories = append(tree.Repositories, mirror.Repository{Path: w.record.Repositories[position].Path, Private: p.private, Gone: p.gone})
	}
	return tree, nil
}

func (w *Worktree) seed(ctx context.Context, position int, unseen []string) error {
	p, record := w.parts[position], &w.record.Repositories[position]
	if p.private.Exists() {
		refs, err := p.private.HostRefs(ctx)
		if err := cmp.Or(err, p.private.RestoreIndex(ctx)); err != nil {
			return err
		}
		return p.private.Refresh(ctx, record.Branch, refs)
	}
	branch, commit, err := p.repo.Head(ctx)
	if err != nil {
		return err
	}
	seed := privategit.Seed{Branch: branch, Commit: commit, Unseen: unseen, Checkout: p.repo, InPlace: w.InPlace()}
	switch {
	case position == 0 && w.InPlace():
		w.record.Target, w.record.Start = branch, commit
	case position == 0:
		seed.Checkout = w.project.Repo
		if branch != w.record.Branch { // detached for a rebase
			branch = w.record.Branch
			if commit, err = p.repo.Resolve(ctx, git.BranchRef(branch)); err != nil {
				return err
			}
		}
	}
	record.Branch, record.Base, record.Tip, p.collected, w.parked = branch, commit, commit, commit, ""
	return p.private.Seed(ctx, seed)
}

// anchored adds a mount onto itself for each folder above a mount in the
// workspace. A mount point cannot be renamed, but its parent could be, and then
// be replaced by a folder of the agent's.
func (w *Worktree) anchored(mounts []*pb.Mount) []*pb.Mount {
	anchors := map[string]bool{".": true}
	for _, mount := range mounts {
		anchors[string(mount.GetSandbox())] = true
	}
	for _, mount := range mounts {
		for dir := filepath.Dir(string(mount.GetSandbox())); !filepath.IsAbs(dir) && !anchors[dir]; dir = filepath.Dir(dir) {
			anchors[dir] = true
			mounts = append(mounts, privategit.Mount(filepath.Join(w.record.Dir, dir), dir, false))
		}
	}
	slices.SortStableFunc(mounts, func(a, b *pb.Mount) int { return bytes.Compare(a.GetSandbox(), b.GetSandbox()) })
	return mounts
}

// Begin records that an agent is about to work, so that whatever happens next
// the worktree is no longer thrown away.
func (w *Worktree) Begin() error {
	if w.begun {
		return nil
	}
	w.begun, w.record.State, w.record.OwnsBranch = true, store.Working, false
	return w.store.Save(w.record)
}

// Begun reports whether the worktree may hold an agent's work.
func (w *Worktree) Begun() bool { return w.begun }

func (w *Worktree) hasPart(path string) bool {
	return slices.ContainsFunc(w.record.Repositories, func(r store.Repository) bool { return r.Path == path })
}

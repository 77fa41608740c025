package worktree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Close preserves the worktree if it holds anything that the host's branches do
// not, or if an agent worked in it and failed is set. Otherwise it removes it.
// The worktree stays claimed until Release.
func (w *Worktree) Close(ctx context.Context, failed bool) error {
	var errs []error
	for _, p := range w.parts {
		errs = append(errs, w.releaseSnapshot(ctx, p))
	}
	keep := w.uncollected || w.hoarding
	if !w.InPlace() {
		keep = keep || w.begun && (failed || w.unfinished) && !w.vanished() || w.reused && !w.begun
	}
	if keep {
		return errors.Join(append(errs, w.preserve(ctx))...)
	}
	return errors.Join(append(errs, w.dispose(ctx))...)
}

// Release lets other processes have the worktree, and salvage it if Close failed.
func (w *Worktree) Release() { w.alive.Remove() }

func (w *Worktree) preserve(ctx context.Context) error {
	if err := w.Unshare(ctx); err != nil {
		return err
	}
	w.record.State = store.Preserved
	return w.store.Save(w.record)
}

func (w *Worktree) dispose(ctx context.Context) error {
	record := w.record
	record.State = store.Disposable
	record.OwnsBranch = record.OwnsBranch || w.Merges() && w.outcome.Landed()
	if err := w.store.Save(record); err != nil {
		return err
	}
	for _, p := range w.parts {
		if err := p.private.Retire(ctx); err != nil {
			return err
		}
	}
	var state errgroup.Group
	state.Go(func() error { return files.RemoveAll(w.StatePath()) })
	err := w.removeFromHost(ctx)
	if err == nil {
		err = w.store.Forget(record.ID)
	}
	return errors.Join(err, state.Wait())
}

// removeFromHost removes the working trees, and the branch if it goes with them.
func (w *Worktree) removeFromHost(ctx context.Context) error {
	record := w.record
	if !w.InPlace() {
		if err := w.removeTrees(ctx); err != nil {
			w.warn(fmt.Sprintf("%s holds no work, but could not be removed; delete it by hand: %v", record.Dir, err))
		}
	}
	if !record.OwnsBranch {
		return nil
	}
	branch := git.RefUpdate{Name: git.BranchRef(record.Branch), From: record.Repositories[0].Tip}
	if err := w.project.Repo.UpdateRefs(ctx, "clean up", branch); !git.Declined(err) {
		return err
	}
	return nil // The branch is gone already, or somebody has added to it.
}

func (w *Worktree) removeTrees(ctx context.Context) error {
	// The top goes first and whole, since an agent may have left links on the way
	// to a submodule.
	return errors.Join(w.project.Repo.RemoveWorktree(ctx, w.record.Dir), w.removeSubmodules(ctx))
}

func (w *Worktree) removeSubmodules(ctx context.Context) error {
	var errs []error
	for position, record := range w.record.Repositories {
		if position == 0 || !files.Exists(record.CommonDir) {
			continue
		}
		repo, err := git.Open(ctx, record.CommonDir, record.CommonDir)
		if err == nil {
			err = repo.RemoveWorktree(ctx, filepath.Join(w.record.Dir, record.Path))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// vanished reports whether somebody has deleted the worktree's folder.
func (w *Worktree) vanished() bool { return !files.Exists(w.record.Dir) }

package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
)

// unjam clears what git leaves when it is killed together with a worktree's holder.
// The locks of the user's own checkouts stay, since their git may hold one for long.
func (w *Worktree) unjam(ctx context.Context) error {
	repo, record := w.project.Repo, w.record
	errs := []error{repo.ClearStalePackedRefs(ctx)}
	for _, p := range w.parts {
		errs = append(errs, os.RemoveAll(p.repo.RefLock(p.private.Pin())))
	}
	locks := []string{repo.RefLock(git.BranchRef(record.Branch))}
	if checkout, err := repo.CheckoutOf(ctx, record.Target); err == nil && checkout == nil && record.Target != "" {
		locks = append(locks, repo.RefLock(git.BranchRef(record.Target)))
	}
	if w.InPlace() {
		return errors.Join(append(errs, git.ClearStaleLocks(ctx, locks...))...)
	}
	for _, r := range record.Repositories {
		if r.GitDir != "" && record.State != store.Disposable {
			locks = append(locks, filepath.Join(r.GitDir, "index.lock"), filepath.Join(r.GitDir, "HEAD.lock"))
		}
	}
	return errors.Join(append(errs, repo.ForgetHalfMade(ctx, record.Dir), git.ClearStaleLocks(ctx, locks...))...)
}

// followOwnBranch notices a temporary branch that was moved just before the holder
// died, while no agent had been near it.
func (w *Worktree) followOwnBranch(ctx context.Context) error {
	if w.begun || !w.record.OwnsBranch || w.record.Branch != temporaryBranch(w.record.ID) {
		return nil
	}
	if run, err := w.store.LastRunIn(w.record.ID); err != nil || run != nil {
		return err // Only a check's is sure to have nothing that anybody wants.
	}
	tip, err := w.project.Repo.Resolve(ctx, git.BranchRef(w.record.Branch))
	if tip != "" {
		w.record.Repositories[0].Tip = tip
	}
	return err
}

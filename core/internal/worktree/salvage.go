package worktree

import (
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
)

// Unheld takes over the worktree that a Hold is for, whose holder has died or has
// preserved it. It returns nil if there is none.
func Unheld(hold *Hold, db *store.Store, id string) (*Worktree, error) {
	record, err := db.Worktree(id)
	if err != nil {
		return nil, err
	}
	if record, err = relocate(hold.Project.Repo, db, record); err != nil || record == nil {
		return nil, err
	}
	return &Worktree{project: hold.Project, store: db, record: record, warn: func(string) {}, begun: record.State != store.Disposable}, nil
}

// Preserved reports whether the worktree's last holder got as far as preserving it.
func (w *Worktree) Preserved() bool { return w.record.State == store.Preserved }

// Shared reports whether a sandbox's git directory is still there.
func (w *Worktree) Shared() bool { return privategit.Seeded(w.StatePath()) }

// Salvage does for an Unheld worktree what a failed run would have done. It
// calls endSandboxes once the worktree can take in what they have.
func (w *Worktree) Salvage(ctx context.Context, endSandboxes func(loadErr error) error) error {
	err := w.TakeStock(ctx, endSandboxes)
	return errors.Join(err, w.Close(ctx, true))
}

// TakeStock is Salvage without the closing.
func (w *Worktree) TakeStock(ctx context.Context, endSandboxes func(loadErr error) error) error {
	loadErr := w.reload(ctx)
	errs := []error{loadErr, w.unjam(ctx), w.followOwnBranch(ctx), endSandboxes(loadErr)}
	if loadErr != nil {
		// Keeping it all, unclaimed, loses nothing and holds nobody up.
		w.uncollected = true
		return errors.Join(errs...)
	}
	w.abandoned = true
	errs = append(errs, w.Settle(ctx))
	// A sandbox that could not be reached may have more for the private git directories.
	if left, err := w.store.Sandboxes(w.record.ID); err != nil || len(left) > 0 {
		w.uncollected = w.uncollected || w.begun
		return errors.Join(append(errs, err)...)
	}
	for _, p := range w.parts {
		errs = append(errs, p.private.Unlock())
	}
	return errors.Join(errs...)
}

func (w *Worktree) reload(ctx context.Context) error {
	if err := w.load(ctx); err != nil || w.Preserved() {
		return err
	}
	for _, p := range w.parts {
		if commit, err := p.repo.Resolve(ctx, w.snapshotRef()); err != nil {
			return err
		} else if commit != "" {
			p.guarded = &snapshot{}
		}
	}
	return nil
}

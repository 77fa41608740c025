package worktree

import (
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
)

// Abandoned takes over a worktree whose holder has died, and whose Liveness
// the caller holds. It returns nil if the holder got as far as closing it.
func Abandoned(p project.Project, db *store.Store, id string) (*Worktree, error) {
	record, err := db.Worktree(id)
	if err != nil || record == nil || record.State == store.Preserved {
		return nil, err
	}
	if record, err = relocate(p.Repo, db, record); err != nil || record == nil {
		return nil, err
	}
	return &Worktree{project: p, store: db, record: record, begun: record.State == store.Working}, nil
}

// Salvage does for an abandoned worktree what a failed run would have done. It
// calls endSandboxes once the worktree can take in what they have.
func (w *Worktree) Salvage(ctx context.Context, endSandboxes func(loadErr error) error) error {
	loadErr := w.reload(ctx)
	err := endSandboxes(loadErr)
	if loadErr != nil {
		// Keeping it all, unclaimed, loses nothing and holds nobody up.
		w.uncollected = true
		return errors.Join(loadErr, err, w.Close(ctx, true))
	}
	w.abandoned = true
	return errors.Join(err, w.Settle(ctx), w.Close(ctx, true))
}

func (w *Worktree) reload(ctx context.Context) error {
	if err := w.load(ctx); err != nil {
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

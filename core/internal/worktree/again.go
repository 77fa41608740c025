package worktree

import (
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/core/internal/refusal"
)

// NextRun starts the Report afresh.
func (w *Worktree) NextRun() {
	for _, commit := range w.commits {
		w.earlier, w.past[commit] = append(w.earlier, commit), true
	}
	if w.outcome.Landed() {
		w.earlier = nil
	}
	w.commits, w.reported, w.outcome = nil, len(w.saved), mergequeue.Outcome{}
	if w.parked == "" {
		w.record.Repositories[0].Base = w.record.Repositories[0].Tip
	}
}

// Refresh readies a worktree for another run in its live sandbox: it collects what
// has been committed there meanwhile, and shows it the host's refs as they are now.
func (w *Worktree) Refresh(ctx context.Context) error {
	if err := w.collect(ctx); err != nil {
		return err
	}
	top, record := w.parts[0], &w.record.Repositories[0]
	refs, err := top.private.HostRefs(ctx)
	if err != nil {
		return err
	}
	own := slices.IndexFunc(refs, func(ref git.Ref) bool { return ref.Name == git.BranchRef(w.record.Branch) })
	if own >= 0 && refs[own].ID != top.collected && top.private.Operation() == "" {
		if err := w.catchUp(ctx); err != nil {
			return err
		}
		if err := top.private.Reset(ctx, record.Branch, record.Tip); err != nil {
			return err
		}
		top.collected, w.parked = record.Tip, ""
	}
	w.NextRun()
	return top.private.Refresh(ctx, record.Branch, refs)
}

// catchUp brings the files to the branch's tip, if somebody else has moved that.
func (w *Worktree) catchUp(ctx context.Context) error {
	top, record := w.parts[0], &w.record.Repositories[0]
	tip, err := top.repo.Resolve(ctx, git.BranchRef(w.record.Branch))
	if err != nil || tip == record.Tip || tip == "" {
		return err
	}
	// If the commits were made in this very worktree, there is nothing left to do.
	if err := top.repo.Move(ctx, git.Move{From: record.Tip, To: tip, Files: true}); err != nil {
		return refusal.Errorf("the branch %s has moved, and the edits in its worktree %s are in the way: commit, stash or drop them there (%w)",
			w.record.Branch, w.record.Dir, err)
	}
	record.Tip = tip
	return w.store.Save(w.record)
}

// Unshare drops the private git directories once their sandbox has gone and
// Settle has emptied them, so that the next sandbox starts from the host's state.
func (w *Worktree) Unshare(ctx context.Context) error {
	w.unconfined = false
	for _, p := range w.parts {
		// A half-done rebase lives in the private git directory, and stays there.
		if p.inherited = p.private.Exists() && (w.uncollected || p.private.Operation() != "" || p.private.Holds() != "" || p.inherited && !w.begun); !p.inherited {
			if err := p.private.Remove(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

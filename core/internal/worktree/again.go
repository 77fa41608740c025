package worktree

import (
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// NextRun starts the Report afresh.
func (w *Worktree) NextRun() {
	w.reported, w.rework = len(w.saved), nil
	w.setCommitsAside()
}

func (w *Worktree) setCommitsAside() {
	for _, commit := range w.commits {
		w.earlier, w.past[commit] = append(w.earlier, commit), true
	}
	top := &w.record.Repositories[0]
	if top.Tip == w.record.Start { // All has landed.
		w.earlier = nil
	}
	if w.parked == "" {
		top.Base = top.Tip
	}
	w.commits, w.outcome = nil, mergequeue.Outcome{}
}

// Refresh readies a worktree for another run in its live sandbox: it collects what
// has been committed there meanwhile, and shows it the host's refs as they are now.
func (w *Worktree) Refresh(ctx context.Context) error {
	if err := w.checkStillOurs(ctx); err != nil {
		return err
	}
	if err := w.collect(ctx); err != nil {
		return err
	}
	top, record, own := w.parts[0], &w.record.Repositories[0], git.BranchRef(w.record.Branch)
	// Unless the agent is on another branch with nothing to show for it, the files are this one's.
	movable := top.private.Operation() == "" && (w.switched || top.private.OnRef() == own)
	if movable {
		if err := w.followTarget(ctx); err != nil {
			return err
		}
	}
	refs, err := top.private.HostRefs(ctx)
	if err != nil {
		return err
	}
	moved := slices.ContainsFunc(refs, func(ref git.Ref) bool { return ref.Name == own && ref.ID != top.collected })
	if movable && (moved || w.switched) {
		if err := w.catchUp(ctx); err != nil {
			return err
		}
		if err := top.private.Reset(ctx, record.Branch, record.Tip); err != nil {
			return err
		}
		top.collected, w.parked, w.switched = record.Tip, "", false
	}
	if w.rework == nil {
		w.setCommitsAside()
	}
	return top.private.Refresh(ctx, record.Branch, refs)
}

// revisit is Refresh for a worktree that is about to get a new sandbox.
func (w *Worktree) revisit(ctx context.Context) error {
	if err := w.checkStillOurs(ctx); err != nil || w.parts[0].private.Exists() || git.Operation(w.parts[0].repo.GitDir) != "" {
		return err
	}
	if err := w.catchUp(ctx); err != nil {
		return err
	}
	return w.followTarget(ctx)
}

func (w *Worktree) checkStillOurs(ctx context.Context) error {
	if !isRealDir(w.record.Dir) {
		return refusal.Errorf("the worktree %s has been deleted: close it, and create another", w.record.Dir)
	}
	if on, err := w.parts[0].repo.IsOn(ctx, w.record.Branch); err != nil || on {
		return err
	}
	return refusal.Errorf("the worktree %s is no longer on its branch: run `git switch %s` there", w.record.Dir, w.record.Branch)
}

// followTarget moves a temporary branch whose commits have all landed to where the
// target is now, unless edits in the worktree are in the way.
func (w *Worktree) followTarget(ctx context.Context) error {
	top, record := w.parts[0], &w.record.Repositories[0]
	if !w.Merges() || record.Tip != w.record.Start {
		return nil
	}
	target, err := top.repo.Resolve(ctx, git.BranchRef(w.record.Target))
	if err != nil || target == "" || target == record.Tip {
		return err
	}
	if moved, err := w.FastForward(ctx, target); err != nil || !moved {
		return err
	}
	w.record.Start = target
	return w.store.Save(w.record)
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

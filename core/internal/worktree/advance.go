package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
)

// advanceBranch moves the worktree's branch, and then its index, to the agent's tip.
func (w *Worktree) advanceBranch(ctx context.Context, work privategit.Work) error {
	top, record, tip := w.parts[0], &w.record.Repositories[0], work.Tip
	next, err := w.keepingHistory(ctx, work)
	if err != nil {
		return err
	}
	var diffing errgroup.Group
	var changes []git.Change
	diffing.Go(func() (err error) {
		changes, err = top.repo.Between(ctx, record.Tip, next)
		return err
	})
	defer diffing.Wait() //nolint:errcheck // Where it matters, it has been waited for.
	ref := git.BranchRef(w.record.Branch)
	if err := top.repo.UpdateRefs(ctx, "collect", git.RefUpdate{Name: ref, From: record.Tip, To: next}); git.Declined(err) {
		current, resolveErr := top.repo.Resolve(ctx, ref)
		if resolveErr != nil || current == record.Tip {
			return errors.Join(err, resolveErr)
		}
		// Either a process that then died had got this far, or somebody else moved it.
		if has, _ := top.repo.Contains(ctx, current, tip); !has {
			w.outcome = mergequeue.Outcome{Status: mergequeue.Blocked, Reason: "the branch " + w.record.Branch + " was moved while the agent worked"}
			err := w.parkAt(ctx, cmp.Or(w.parked, temporaryBranch(w.record.ID+"-"+tip[:10])), tip)
			if err == nil {
				w.warn(fmt.Sprintf("%s was moved meanwhile, so the sandbox's commits are on %s", w.record.Branch, w.parked))
			}
			return err
		}
	} else if err != nil {
		return err
	}
	if err := diffing.Wait(); err != nil {
		return err
	}
	if !top.gone && git.Operation(top.repo.GitDir) == "" {
		// Once they are in the index, the user's `git status` here looks into them.
		if err := w.disarm(0, submodulesIn(changes), nil); err != nil {
			return err
		}
		if err := w.followWithIndex(ctx, record.Tip, next); err != nil {
			return err
		}
	}
	record.Tip = next
	return w.store.Save(w.record)
}

// followWithIndex keeps what the user has staged in the worktree: in the index if
// it can, and otherwise under a ref.
func (w *Worktree) followWithIndex(ctx context.Context, from, to string) error {
	top := w.parts[0]
	err := top.repo.Move(ctx, git.Move{From: from, To: to})
	if _, staged := errors.AsType[*git.InTheWayError](err); !staged {
		return err
	}
	if snapshot, err := top.repo.Snapshot(ctx, from, nil); err == nil { // An index with conflicts has no tree.
		if err := w.save(ctx, top, "what was staged", snapshot); err != nil {
			return err
		}
	}
	return top.repo.ResetIndex(ctx, to)
}

// keepingHistory returns the work's tip, or if the agent has dropped commits that a named
// branch had before the run, a merge with tip's files that leads to both.
func (w *Worktree) keepingHistory(ctx context.Context, work privategit.Work) (string, error) {
	repo, base, tip := w.parts[0].repo, w.base(0), work.Tip
	if Strategy(w.record.Strategy) != Branch || slices.Contains(work.Roots, base) {
		return tip, nil
	}
	if kept, err := repo.Contains(ctx, tip, base); err != nil || kept {
		return tip, err
	}
	if last := w.record.Repositories[0].Tip; w.abandoned {
		if second, err := repo.Resolve(ctx, last+"^2"); err != nil || second == tip { // It was done before the crash.
			return last, err
		}
	}
	w.warn(fmt.Sprintf("the agent rewrote commits that %s had before the run, so they stay in its history, behind a merge", w.record.Branch))
	if len(w.commits) == 0 {
		return base, nil
	}
	return repo.Commit(ctx, tip+"^{tree}", "Keep the commits that the agent rewrote", base, tip)
}

// advanceSubmodule keeps a submodule's new commits, and follows them where that
// moves none of the user's branches.
func (w *Worktree) advanceSubmodule(ctx context.Context, position int, tip string) error {
	p, record := w.parts[position], &w.record.Repositories[position]
	if err := w.save(ctx, p, "HEAD", tip); err != nil || p.gone {
		return err
	}
	if branch, head, err := p.repo.Head(ctx); err != nil || branch != "" || head != record.Tip {
		return err
	}
	if w.InPlace() {
		// The index would then have git look into whatever the agent put there.
		changes, err := p.repo.Between(ctx, record.Tip, tip)
		if err != nil || slices.ContainsFunc(changes, func(c git.Change) bool { return c.Submodule }) {
			return err
		}
	}
	if err := p.repo.Move(ctx, git.Move{From: record.Tip, To: tip}); err != nil {
		if _, staged := errors.AsType[*git.InTheWayError](err); staged {
			return nil
		}
		return err
	}
	if err := p.repo.UpdateRefs(ctx, "collect", git.RefUpdate{Name: "HEAD", From: record.Tip, To: tip}); err != nil {
		return err
	}
	record.Tip = tip
	return w.store.Save(w.record)
}

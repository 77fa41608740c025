package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
)

// rework is what a run has done before its commits went back to the agent.
type rework struct {
	// base is where the run began.
	base    string
	commits []string
	// merges are the host's, made for the check.
	merges []string
}

// Rework lets the agent go on after Land, as part of the same run.
func (w *Worktree) Rework() {
	if w.rework == nil {
		w.rework = &rework{base: w.record.Repositories[0].Base}
		if w.plan.incoming != "" {
			w.rework.base = w.record.Start
		}
	}
	w.rework.commits = w.commits
}

// base is where a part stood when the run began, which a retry's sandbox starts later than.
func (w *Worktree) base(position int) string {
	if position == 0 && w.rework != nil {
		return w.rework.base
	}
	return w.record.Repositories[position].Base
}

// withReworked puts before the agent's new commits those earlier ones that tip still has.
func (w *Worktree) withReworked(ctx context.Context, tip string, fresh []string) ([]string, error) {
	if w.rework == nil {
		return fresh, nil
	}
	own := map[string]bool{}
	for _, commit := range slices.Concat(w.rework.commits, fresh) {
		own[commit] = true
	}
	all, err := w.parts[0].repo.Commits(ctx, git.Range{Tips: []string{tip}, Known: []string{w.rework.base}})
	return slices.DeleteFunc(all, func(commit string) bool { return !own[commit] }), err
}

// FastForward moves the branch and its files on to a commit, and reports whether
// they are there. They stay if the agent's edits are in the way.
func (w *Worktree) FastForward(ctx context.Context, commit string) (bool, error) {
	top, record := w.parts[0], &w.record.Repositories[0]
	if commit == record.Tip || top.private.Operation() != "" {
		return commit == record.Tip, nil
	}
	err := top.repo.Advance(ctx, git.BranchRef(w.record.Branch), "follow "+w.record.Target, git.Move{From: record.Tip, To: commit, Files: true})
	if _, edits := errors.AsType[*git.InTheWayError](err); edits || git.Declined(err) { // or the user has committed here
		return false, nil
	} else if err != nil {
		return false, err
	}
	if record.Tip = commit; w.rework != nil {
		w.rework.merges = append(w.rework.merges, commit)
	}
	return true, w.store.Save(w.record)
}

// Resolved reports whether the agent has settled a conflict. If not, that stays the outcome.
func (w *Worktree) Resolved(ctx context.Context, conflict mergequeue.Outcome) (bool, error) {
	repo, tip := w.project.Repo, w.record.Repositories[0].Tip
	w.outcome = conflict
	for _, side := range []string{conflict.Against, conflict.Tip} {
		if merged, err := repo.Contains(ctx, tip, side); err != nil || !merged {
			w.outcome.Reason += ", and the agent did not resolve that with a merge"
			return false, err
		}
	}
	marked, err := repo.WithConflictMarkers(ctx, tip, conflict.Conflicts, conflict.Tip, conflict.Against)
	if len(marked) > 0 {
		w.outcome.Reason = fmt.Sprintf("the agent's merge of %s has conflict markers in %s", w.record.Target, strings.Join(marked, ", "))
	}
	return err == nil && len(marked) == 0, err
}

// Dropped keeps the outcome a failed check, though the agent has left nothing to merge.
func (w *Worktree) Dropped() {
	w.outcome = mergequeue.Outcome{Status: mergequeue.CheckFailed, Reason: "the agent dropped the commits that had failed the check"}
}

// Scratch returns the plan of a worktree at the user's own commit, with the same copies, that nothing is kept of.
func (p *Plan) Scratch(id, holder string) *Plan {
	return &Plan{
		options: Options{ID: id, Holder: holder, Strategy: MergeToHead, Copy: p.options.Copy},
		project: p.project, target: p.target, start: p.head, base: p.head,
	}
}

// Switch puts a worktree that no sandbox has seen on another commit, whose files
// replace whatever is in their way.
func (w *Worktree) Switch(ctx context.Context, commit string) error {
	top, record := w.parts[0], &w.record.Repositories[0]
	changes, err := top.repo.Between(ctx, record.Tip, commit)
	if err != nil {
		return err
	}
	refill := slices.ContainsFunc(changes, func(c git.Change) bool { return c.Submodule || c.WasSubmodule })
	if refill {
		if err := w.removeSubmodules(ctx); err != nil {
			return err
		}
		w.parts, w.record.Repositories = w.parts[:1], w.record.Repositories[:1]
	}
	if err := top.repo.UpdateRefs(context.WithoutCancel(ctx), "switch", git.RefUpdate{Name: git.BranchRef(w.record.Branch), From: record.Tip, To: commit}); err != nil {
		return err
	}
	record.Base, record.Tip = commit, commit
	if err := errors.Join(w.store.Save(w.record), top.repo.CheckOut(ctx)); err != nil || !refill {
		return err
	}
	return w.fillSubmodules(ctx, w.project.Repo, top.repo)
}

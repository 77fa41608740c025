package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/leak"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
)

// Merges reports whether the strategy is to merge the commits at the end.
func (w *Worktree) Merges() bool { return Strategy(w.record.Strategy) == MergeToHead }

// Lands reports whether the commits are to reach the target at the end.
func (w *Worktree) Lands() bool { return w.Merges() || w.plan.options.Lands }

// HoldSecrets sets the values that no commit may bring to the target.
func (w *Worktree) HoldSecrets(secrets []leak.Secret) { w.secrets = secrets }

// Stay leaves the commits on their branch after all.
func (w *Worktree) Stay() { w.outcome = mergequeue.Outcome{} }

// Land merges the collected commits into the target branch, if they pass the gate.
// Those that are to stay on their branch it only checks.
func (w *Worktree) Land(ctx context.Context, gate mergequeue.Gate) error {
	tip := w.record.Repositories[0].Tip
	switch {
	case w.parked != "" || !w.Lands() && gate.Check == nil:
		return nil
	case !w.Lands():
		failure, err := gate.Check(ctx, tip)
		if w.outcome = (mergequeue.Outcome{Reason: failure}); failure != "" {
			w.outcome.Status, w.outcome.Failed = mergequeue.CheckFailed, tip
		}
		gate.Stands()
		return err
	}
	request, incoming := mergequeue.Request{Tip: tip, Gate: gate}, w.plan.options.Incoming
	if !w.Merges() { // A named branch may have had commits before this worktree.
		var err error
		if request.Commits, err = w.project.Repo.Commits(ctx, git.Range{Tips: []string{w.base(0)}, Known: []string{w.record.Start}}); err != nil {
			return err
		}
	}
	if incoming != nil {
		request.Source, request.Approved = incoming.Branch, incoming.AllowProtected
	}
	if err := w.land(ctx, w.project.Repo, request); err != nil || w.outcome.Status != mergequeue.Merged {
		return err
	}
	if len(w.earlier) > 0 {
		w.warn(fmt.Sprintf("commits (%d) that were on the branch before this run have been merged too", len(w.earlier)))
	}
	// What has landed is the user's from now on, to keep or to take away.
	if w.record.Start = tip; incoming != nil {
		return w.dropIncoming(context.WithoutCancel(ctx))
	}
	return nil
}

// landInPlace puts the commits on the user's branch, or else on one of their own.
func (w *Worktree) landInPlace(ctx context.Context) error {
	top, record := w.parts[0], &w.record.Repositories[0]
	if top.collected == "" || top.collected == record.Tip && w.parked == "" && w.outcome.Landed() {
		return nil
	}
	if top.gone {
		return w.park(ctx)
	}
	err := w.land(ctx, top.repo, mergequeue.Request{Tip: top.collected, InPlace: true, Supersedes: record.Tip})
	if err != nil || !w.outcome.Landed() {
		return errors.Join(err, w.park(context.WithoutCancel(ctx)))
	}
	if w.parked != "" {
		if err := top.repo.UpdateRefs(ctx, "landed", git.RefUpdate{Name: git.BranchRef(w.parked)}); err != nil {
			return err
		}
	}
	w.parked, record.Tip = "", top.collected
	return w.store.Save(w.record)
}

func (w *Worktree) land(ctx context.Context, repo *git.Repo, request mergequeue.Request) error {
	if request.Tip == w.record.Start && w.record.Repositories[0].Tip == w.record.Start {
		w.outcome = mergequeue.Outcome{Status: mergequeue.Nothing}
		return nil
	}
	holder, err := w.store.Claimant(branchClaim(w.record.Target))
	if err != nil {
		return err
	}
	if holder != nil && holder.State != store.Preserved {
		w.outcome = mergequeue.Outcome{Status: mergequeue.Blocked, Reason: "the branch " + w.record.Target + " is held by " + holder.Holder}
		return nil
	}
	request.Target, request.Start, request.Protected, request.Secrets = w.record.Target, w.record.Start, w.record.Protected, w.secrets
	request.Source, request.Commits = cmp.Or(request.Source, w.record.Branch), slices.Concat(request.Commits, w.earlier, w.commits)
	if w.rework != nil {
		request.Commits = append(request.Commits, w.rework.merges...)
	}
	others, err := w.othersCommits(ctx, repo, request)
	if err != nil || others > 0 && w.switched {
		w.outcome = mergequeue.Outcome{Status: mergequeue.Held, Reason: fmt.Sprintf("the agent switched to another of your branches, whose own commits (%d) would come along", others)}
		return err
	}
	outcome, err := mergequeue.Land(ctx, repo, request)
	if outcome.Status == mergequeue.Merged && others > 0 {
		w.warn(fmt.Sprintf("the agent took in commits (%d) from your other branches, which are merged with its own", others))
	}
	for _, caution := range outcome.Cautions {
		w.warn(caution)
	}
	if outcome.Status == mergequeue.Nothing && len(w.commits) > 0 {
		outcome.Status = mergequeue.Merged // by an earlier try, or a run that made the very same commits
	}
	w.outcome = outcome
	return err
}

// othersCommits counts the commits that would land and are not the agent's.
func (w *Worktree) othersCommits(ctx context.Context, repo *git.Repo, request mergequeue.Request) (int, error) {
	if !w.borrowed {
		return 0, nil
	}
	known := []string{w.record.Start}
	if target, err := repo.Resolve(ctx, git.BranchRef(w.record.Target)); err == nil && target != "" {
		known = append(known, target)
	}
	landing, err := repo.Commits(ctx, git.Range{Tips: []string{request.Tip}, Known: known})
	return len(slices.DeleteFunc(landing, func(commit string) bool { return slices.Contains(request.Commits, commit) })), err
}

// park keeps the commits of a head run that have not reached the user's branch.
func (w *Worktree) park(ctx context.Context) error {
	if tip := w.parts[0].collected; w.InPlace() && tip != "" && tip != w.record.Repositories[0].Tip {
		return w.parkAt(ctx, w.record.Branch, tip)
	}
	return nil
}

func (w *Worktree) parkAt(ctx context.Context, branch, tip string) error {
	top := w.parts[0]
	err := top.repo.UpdateRefs(ctx, "park", git.RefUpdate{Name: git.BranchRef(branch), To: tip})
	if git.Declined(err) { // A branch of the user's is in the way of that name.
		branch, err = top.private.Save(ctx, "parked", tip)
	}
	if err != nil {
		w.uncollected = true
		return err
	}
	w.parked = branch
	return nil
}

package core

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/internal/destination"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/tracker"
)

// parcel is the task as its destination knows it.
func (t *assignment) parcel() destination.Task {
	parcel := destination.Task{ID: t.ID, Title: t.Title, Body: t.Body, URL: t.URL, Branch: t.Branch, Closes: t.work.Tasks.Tracker.Name == tracker.GitHub}
	for _, need := range t.needs {
		parcel.Needs = append(parcel.Needs, need.Branch)
	}
	return parcel
}

// landed returns the commit by which the task has landed, if it has.
func (t *assignment) landed(ctx context.Context) (string, error) {
	work, last := t.work, t.attempt.Last
	ctx = work.usingGit(ctx)
	commit, err := work.destination.Landed(ctx, t.parcel())
	if err != nil || commit != "" || last.Tip == "" || !isVerdict(Outcome(last.Outcome)) || work.Retry == t.ID || work.PR {
		return commit, err
	}
	// A person may have merged what the gate would not.
	into, _ := work.destination.Start()
	tip, err := t.tip(ctx)
	tip = cmp.Or(tip, last.Tip)
	for _, step := range [][2]string{{git.BranchRef(into), tip}, {tip, last.Tip}} {
		if has, _ := t.repo.Contains(ctx, step[0], step[1]); err != nil || !has { // The commit may be long gone.
			return "", err
		}
	}
	return tip, nil
}

func (t *assignment) undelivered() bool {
	return t.result.Outcome == OutcomeFailed && t.result.Commit != ""
}

// deliver takes a task that has landed or needed no change to its remote, and closes it.
func (t *assignment) deliver(ctx context.Context) error {
	work, commit := t.work, t.result.Commit
	local := work.usingGit(context.WithoutCancel(ctx))
	t.warn(t.dropBranch(local))
	t.warn(t.attempt.Forget())
	if commit != "" {
		t.result.Outcome = OutcomeLanded
		t.result.Base, _ = t.repo.Resolve(local, commit+"^") // They only serve to show the diff.
		t.result.Tip = commit
		delivery, err := work.destination.Deliver(work.usingGit(ctx), t.parcel(), commit)
		switch t.result.PullRequestURL = delivery.PullRequest; {
		case err != nil:
			return fmt.Errorf("it has passed the gate as %.10s, but is not delivered: %w", commit, err)
		case delivery.Declined:
			t.result.Outcome, t.result.Reason = OutcomeRejected, "its pull request was closed without a merge"
			return nil
		case delivery.Pending:
			return nil
		}
	}
	if err := work.backlog.tracker.Record(local, t.origin.task, commit); err != nil {
		return err
	}
	t.warn(work.destination.Forget(local, t.parcel()))
	// The work that has just landed may have changed a tracker's script.
	err := t.origin.backlog.checkTrust(local)
	if err == nil {
		err = work.backlog.tracker.Close(work.usingGit(ctx), t.origin.task)
	}
	if err != nil {
		t.result.Reason = fmt.Sprintf("%v: %v", ErrStillOpen, err)
	}
	return nil
}

// dropBranch deletes the task's branch and worktree, unless they have work that has not landed.
func (t *assignment) dropBranch(ctx context.Context) error {
	tip, err := t.tip(ctx)
	if err != nil || tip == "" {
		return err
	}
	into, base := t.work.destination.Start()
	if !t.work.PR {
		base = git.BranchRef(into)
	}
	if landed, err := t.repo.Contains(ctx, cmp.Or(t.result.Commit, base), tip); err != nil || !landed {
		return err
	}
	checkout, err := t.repo.CheckoutOf(ctx, t.Branch)
	if err == nil && checkout != nil {
		if !t.result.Leftovers {
			err = t.dropWorktree(ctx)
		}
		if t.result.Leftovers {
			return err
		}
	}
	if err != nil {
		return err
	}
	return t.repo.UpdateRefs(ctx, "clean up", git.RefUpdate{Name: git.BranchRef(t.Branch), From: tip})
}

// dropWorktree removes one that was preserved for a failure alone, and has no edits.
func (t *assignment) dropWorktree(ctx context.Context) error {
	run := t.work.Run
	r := newRequest(toKeepWorktree, RunOptions{Dir: run.Dir, Name: "tidying " + t.Branch, Branch: t.Branch, Trust: true, GitTimeout: run.GitTimeout, CollectTimeout: run.CollectTimeout})
	w, log, err := begin(ctx, r)
	if err != nil {
		return err
	}
	if err = w.open(ctx, log); err == nil {
		err = w.takeStock(ctx, log)
	}
	result, err := w.end(ctx, log, err, false)
	t.result.PreservedWorktreePath, t.result.Leftovers = result.PreservedWorktreePath, result.PreservedWorktreePath != ""
	return err
}

package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Cleanup is what [Records.Discard] or [Records.GC] has done. Its lists are never nil.
type Cleanup struct {
	Removed  []Leftover `json:"removed"`
	Kept     []Leftover `json:"kept"`
	Warnings []string   `json:"warnings,omitempty"`
}

// Leftover is something that a run has left.
type Leftover struct {
	Kind LeftoverKind `json:"kind"`
	// Name is an id, a path, or the name of a branch or a ref.
	Name  string `json:"name"`
	RunID string `json:"runId,omitempty"`
	// Commit has what it held, until git prunes that.
	Commit string `json:"commit,omitempty"`
	// Reason says why it was kept.
	Reason string `json:"reason,omitempty"`
}

// LeftoverKind is the type of a [Leftover].
type LeftoverKind string

// The kinds. A record is a run's entry in the list with its logs, a report is the same of
// a [Work], and state is a folder in .git/sandcastle.
const (
	LeftoverSandbox  LeftoverKind = "sandbox"
	LeftoverWorktree LeftoverKind = "worktree"
	LeftoverBranch   LeftoverKind = "branch"
	LeftoverRef      LeftoverKind = "ref"
	LeftoverState    LeftoverKind = "state"
	LeftoverRecord   LeftoverKind = "record"
	LeftoverReport   LeftoverKind = "report"
)

func newCleanup() *Cleanup { return &Cleanup{Removed: []Leftover{}, Kept: []Leftover{}} }

func (c *Cleanup) warn(text string) { c.Warnings = append(c.Warnings, text) }

func (c *Cleanup) keep(left Leftover, reason string) {
	left.Reason = reason
	c.Kept = append(c.Kept, left)
}

const savedRefs = "refs/sandcastle/saved/"

func isSavedRef(name string) bool { return strings.HasPrefix(name, savedRefs) }

// Discard drops an ended run's work: its worktree with any edits, its saved refs, and its
// branch if that was made for it and has nobody else's commits. What has been merged
// stays, as do the user's own folder and the run's record. The result is never nil.
func (rs *Records) Discard(ctx context.Context, id string) (*Cleanup, error) {
	done := newCleanup()
	run, held, err := rs.seize(ctx, id, func(string) {}) // They would say where the work is kept.
	if err != nil {
		return done, err
	}
	defer held.Remove()
	ctx = cleaningUp(ctx)
	if err := rs.discardWorktree(ctx, run, done); err != nil {
		return done, err
	}
	for _, branch := range slices.Compact([]string{run.Source, run.result.Branch}) {
		if err := rs.discardBranch(ctx, run, branch, done); err != nil {
			return done, err
		}
	}
	for _, ref := range run.result.SavedRefs {
		left := Leftover{Kind: LeftoverRef, Name: ref, RunID: run.ID}
		switch left.Commit, err = rs.project.Repo.Resolve(ctx, ref); {
		case err != nil:
			return done, err
		case left.Commit == "":
		case !isSavedRef(ref):
			done.keep(left, "it has your own files")
		default:
			if err := rs.project.Repo.UpdateRefs(ctx, "discard", git.RefUpdate{Name: ref}); err != nil {
				return done, err
			}
			done.Removed = append(done.Removed, left)
		}
	}
	if run.result.Merge == MergeMerged {
		done.keep(Leftover{Kind: LeftoverBranch, Name: run.result.Branch, RunID: run.ID}, "the run's commits have been merged there: undo them with `git revert`")
	}
	return done, errors.Join(sessions.For(rs.project.Repo, run.Agent).RemoveDrafts(run.ID), rs.db.SetFate(run.ID, store.Discarded))
}

func (rs *Records) discardWorktree(ctx context.Context, run *recordedRun, done *Cleanup) error {
	record, err := rs.db.Worktree(run.WorktreeID)
	if err != nil || record == nil {
		return err
	}
	left := Leftover{Kind: LeftoverWorktree, Name: record.Dir, RunID: run.ID}
	// The life of a kept worktree ends after the runs in it.
	isLast := func() (bool, error) {
		last, err := rs.db.LastRunIn(record.ID)
		if last != nil && last.ID != run.ID {
			done.keep(left, "run "+last.ID+" has had it since")
		}
		return last != nil && last.ID == run.ID, err
	}
	if last, err := isLast(); !last {
		return err
	}
	hold, err := worktree.TakeHold(ctx, rs.project, record.ID, worktree.Patience)
	if errors.Is(err, lock.ErrHeld) {
		return refusal.Errorf("the worktree %s is in use: wait for that to end", record.Dir)
	} else if err != nil {
		return err
	}
	defer hold.Remove()
	if last, err := isLast(); !last { // Another may have had it while this waited.
		return err
	}
	tree, err := worktree.Unheld(hold, rs.db, record.ID)
	if err != nil || tree == nil {
		return err
	}
	tree.WarnTo(done.warn)
	if !tree.InPlace() || tree.Shared() {
		if err := rs.recovery().takeStock(ctx, tree); err != nil {
			done.warn(fmt.Sprintf("not all that it held can be had back: %v", err))
		}
	}
	report := tree.Report()
	run.result.SavedRefs = append(run.result.SavedRefs, except(report.Saved, run.result.SavedRefs)...)
	run.result.Commits = append(run.result.Commits, commitsOf(report.Commits)...)
	edits, err := tree.CommitEdits(ctx)
	if left.Commit = edits["."]; err != nil {
		done.warn(fmt.Sprintf("its edits cannot be had back: %v", err))
	}
	if err := tree.Remove(ctx); err != nil || tree.InPlace() {
		return err
	}
	done.Removed = append(done.Removed, left)
	return nil
}

func (rs *Records) discardBranch(ctx context.Context, run *recordedRun, branch string, done *Cleanup) error {
	repo, ref := rs.project.Repo, git.BranchRef(branch)
	own := strings.HasPrefix(branch, worktree.TemporaryBranches+run.WorktreeID) && Strategy(run.Strategy) != StrategyBranch
	if branch == run.Target || !git.ValidBranch(branch) || !own && Strategy(run.Strategy) != StrategyBranch {
		return nil
	}
	tip, err := repo.Resolve(ctx, ref)
	if err != nil || tip == "" {
		return err
	}
	left := Leftover{Kind: LeftoverBranch, Name: branch, RunID: run.ID, Commit: tip}
	checkout, err := repo.CheckoutOf(ctx, branch)
	if err != nil {
		return err
	}
	later, err := rs.db.LaterRunOn(branch, run.ID)
	if err != nil {
		return err
	}
	var others []string
	if run.progress.NewBranch {
		if others, err = repo.Commits(ctx, git.Range{Tips: []string{tip}, Known: []string{run.progress.Base}}); err != nil {
			return err
		}
	}
	switch others = except(others, shas(run.result.Commits)); {
	case checkout != nil:
		done.keep(left, "it is checked out in "+checkout.Dir)
	case own && later != nil:
		done.keep(left, "run "+later.ID+" has worked on it since")
	case !own && !run.progress.NewBranch:
		done.keep(left, "it was there before the run")
	case !own && len(others) > 0:
		done.keep(left, fmt.Sprintf("it has commits (%d) that are not the run's", len(others)))
	default:
		if err := repo.UpdateRefs(ctx, "discard", git.RefUpdate{Name: ref, From: tip}); err != nil {
			return err
		}
		done.Removed = append(done.Removed, left)
	}
	return nil
}

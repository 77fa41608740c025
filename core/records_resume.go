package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// ResumeOptions add to those that a run had. The fields without a comment are as in [RunOptions].
type ResumeOptions struct {
	// Env is laid over the run's. No secret's value is stored, so one that the caller
	// gave must be given here again.
	Env map[string]string
	// NewSession starts the agent afresh on the work that is there.
	NewSession bool

	OnEvent func(event.Event)
	Log     io.Writer
	// Trust is not carried over from the run.
	Trust bool
}

// resumption is what a request that goes on with a run knows of it.
type resumption struct {
	run  *recordedRun
	past *runPast
	held *lock.Lock
	ResumeOptions
}

// Resume goes on with a [Run] that did not come to its end, under the same id and with
// the same options. It first saves what the agent had done. An iteration that was cut
// off goes on in its session, if the agent has sessions. If the agent had finished,
// its commits go straight to the check and the merge. The result is never nil, and
// has the whole run's commits and iterations. Limits count anew, and an Until that has passed is dropped.
func (rs *Records) Resume(ctx context.Context, id string, options ResumeOptions) (*Result, error) {
	early := rs.defaultRequest()
	run, held, err := rs.seize(ctx, id, func(text string) { early.warnings = append(early.warnings, text) })
	if err != nil {
		return early.unstarted(ctx, err)
	}
	defer held.Remove()
	p := &resumption{run: run, held: held, ResumeOptions: options}
	r, err := rs.requestFor(ctx, p)
	if err != nil {
		return early.unstarted(ctx, err)
	}
	r.warnings = slices.Concat(early.warnings, r.warnings)
	return inWorktree(ctx, r, p.work)
}

// whyNotResumable is empty for a run that can be resumed.
func (rs *Records) whyNotResumable(run *recordedRun) string {
	switch status := Status(run.Status); {
	case status == StatusRunning:
		return "it is running"
	case run.Fate == store.Discarded:
		return "it has been discarded"
	case run.result != nil && run.result.Unmerged() && !status.cutShort():
		return "it came to its end; to have its commits, run `sandcastle merge " + run.result.Branch + "`"
	case !status.cutShort():
		return "it came to its end"
	}
	if has, _ := rs.db.HasOptions(run.ID); !has { // An error shows when they are read.
		return "`sandcastle run` did not start it, so run its own command again, such as `sandcastle work` for a task"
	}
	return ""
}

func (rs *Records) requestFor(ctx context.Context, p *resumption) (*request, error) {
	run := p.run
	if reason := rs.whyNotResumable(run); reason != "" {
		return nil, refusal.Errorf("run %s cannot be resumed: %s", run.ID, reason)
	}
	encoded, err := rs.db.Options(run.ID)
	if err != nil {
		return nil, err
	}
	options, err := rs.decodeOptions(ctx, encoded, p.Env)
	if err != nil {
		return nil, fmt.Errorf("the options of run %s: %w", run.ID, err)
	}
	options.OnEvent, options.Log, options.Trust = p.OnEvent, p.Log, p.Trust
	if options.Strategy == StrategyMergeToHead { // The user may have switched branch.
		options.Into = run.Target
	}
	if options.Until.Before(time.Now()) {
		options.Until = time.Time{}
	}
	r := newRequest(toIterate, *options)
	r.id, r.resumable, r.resumes = run.ID, true, p
	if p.past, err = readPast(ctx, rs.project.Repo, run.ID); err != nil {
		return nil, err
	}
	// On a full disk the result may have been recorded, and not the events.
	p.past.commits = append(p.past.commits, except(shas(run.result.Commits), p.past.commits)...)
	if len(run.result.Iterations) >= len(p.past.iterations) {
		p.past.iterations = slices.Clone(run.result.Iterations)
	}
	if err := rs.saveRest(ctx, r); err != nil {
		return nil, fmt.Errorf("saving what run %s had done, which is still where it was: %w", run.ID, err)
	}
	return r, rs.checkNotParked(ctx, run)
}

// saveRest collects what could not be collected when the run ended, as on a full disk.
func (rs *Records) saveRest(ctx context.Context, r *request) error {
	p, id := r.resumes, r.resumes.run.WorktreeID
	if record, err := rs.db.Worktree(id); err != nil || record == nil || record.State != store.Preserved {
		return err
	}
	hold, err := worktree.TakeHold(ctx, rs.project, id, worktree.Patience)
	if errors.Is(err, lock.ErrHeld) {
		return refusal.Errorf("another run is in its worktree: wait for that")
	} else if err != nil {
		return err
	}
	defer hold.Remove()
	tree, err := worktree.Unheld(hold, rs.db, id)
	if err != nil || tree == nil || !tree.Preserved() {
		return err
	}
	if sandboxes, err := rs.db.Sandboxes(id); err != nil || len(sandboxes) == 0 && !tree.Shared() {
		return err
	}
	tree.WarnTo(func(text string) { r.warnings = append(r.warnings, text) })
	err = rs.recovery().salvage(ctx, tree)
	if report := tree.Report(); len(report.Commits) > 0 {
		p.run.result.Branch = report.Branch
		p.past.unannounced = except(report.Commits, p.past.commits)
		p.past.commits = append(p.past.commits, p.past.unannounced...)
	}
	return err
}

// checkNotParked refuses a run whose commits had to go to another branch than the one
// that it would go on from.
func (rs *Records) checkNotParked(ctx context.Context, run *recordedRun) error {
	repo, branch := rs.project.Repo, run.result.Branch
	if branch == "" || branch == run.Source || branch == run.Target {
		return nil
	}
	parked, err := resolveBranch(ctx, repo, branch)
	if err != nil || parked == "" {
		return err
	}
	source, err := resolveBranch(ctx, repo, run.Source)
	if err != nil {
		return err
	}
	if lacks, err := repo.Lacks(ctx, source, []string{parked}); err != nil || len(lacks) == 0 {
		return err
	}
	return refusal.Errorf("the commits of run %s are on %s, and not on %s: merge them there first, or delete that branch", run.ID, branch, run.Source)
}

// replan has the request's plan take up the run's branch.
func (r *request) replan(ctx context.Context) error {
	run := r.resumes.run
	return r.plan.Resume(r.settingUpGit(ctx), run.Target, run.progress.Start, newID())
}

package core

import (
	"cmp"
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
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

const goOnNote = "\n\nYou were at work on this before, and were cut off. Your commits and your uncommitted edits are still here, " +
	"but no program that you started. Look at `git log` and `git status`, and go on from there: do not do again what is done."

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
	unstarted := rs.request()
	run, held, err := rs.seize(ctx, id, func(text string) { unstarted.warnings = append(unstarted.warnings, text) })
	if err != nil {
		return unstarted.unstarted(ctx, err)
	}
	defer held.Remove()
	p := &resumption{run: run, held: held, ResumeOptions: options}
	r, err := rs.requestFor(ctx, p)
	if err != nil {
		return unstarted.unstarted(ctx, err)
	}
	defer r.close()
	r.warnings = slices.Concat(unstarted.warnings, r.warnings)
	w, log, err := begin(ctx, r)
	if err != nil {
		return r.unstarted(ctx, err)
	}
	return w.end(ctx, log, log.while(ctx, func(ctx context.Context) error { return p.work(ctx, w, log) }), false)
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

func (s Status) cutShort() bool { return s != StatusCompleted && s != StatusExhausted }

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
	dead := &recovery{request: rs.request(), db: rs.db}
	err = tree.Salvage(dead.request.collecting(ctx), func(loadErr error) error { return dead.endSandboxes(ctx, tree, loadErr) })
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

func (p *resumption) work(ctx context.Context, w *heldWorktree, log *runLog) error {
	r := w.request
	if len(p.past.unannounced) > 0 {
		log.record(event.Event{Kind: event.KindCommits, Commits: p.past.unannounced})
	}
	if len(p.past.iterations) == 0 && len(p.past.commits) == 0 { // No agent has been there.
		if err := w.open(ctx, log); err != nil {
			return err
		}
		return w.work(ctx, r, log)
	}
	if err := p.reopen(ctx, w, log); err != nil {
		return err
	}
	if last := len(log.result.Iterations) - 1; last >= 0 {
		if session := &log.result.Iterations[last]; p.NewSession {
			session.SessionFilePath = ""
		} else if path := r.sessions().Path(session.SessionID); session.SessionID != "" && session.SessionID == log.progress.Session && files.Exists(path) {
			session.SessionFilePath = path
		}
	}
	if log.progress.Finished {
		log.notice("the agent had finished, so it is not started again")
		if log.result.CompletionSignal == "" && r.MaxIterations > 1 {
			log.result.Status = StatusExhausted
		}
	} else if err := (&liveSandbox{worktree: w, request: r, withoutHostHooks: true}).once(ctx, log, (*agent).goOn); err != nil {
		return err
	}
	d := w.delivery(r, log)
	again := d.again
	d.again = func(ctx context.Context, mend turn) error {
		return again(ctx, func(a *agent, ctx context.Context) (err error) {
			if r.job.asked == "" {
				if r.job.asked, err = a.sandbox.expandPrompt(ctx, r, log, len(log.result.Iterations)); err != nil {
					return err
				}
			}
			return mend(a, ctx)
		})
	}
	return d.run(ctx)
}

// reopen is open for a branch that an agent has written. No hook runs on the host among
// its files, and none of those is copied over.
func (p *resumption) reopen(ctx context.Context, w *heldWorktree, log *runLog) error {
	r, tree := w.request, w.tree
	open := w.openUnattended
	if tree.InPlace() || tree.Reused() {
		bare := *r
		bare.Hooks.Host, bare.Copy = HostHooks{}, nil
		open = (&heldWorktree{request: &bare, db: w.db, tree: tree}).open
	}
	if err := open(ctx, log); err != nil {
		return err
	}
	if log.progress.Finished && !tree.InPlace() {
		if err := cmp.Or(tree.Begin(), tree.Settle(r.collecting(ctx))); err != nil {
			return err
		}
	}
	return tree.Recall(r.settingUpGit(ctx), p.past.commits)
}

// goOn finishes the iteration that was cut off, and goes on to the later ones.
func (a *agent) goOn(ctx context.Context) error {
	r, result, p := a.request, a.log.result, a.request.resumes
	all := result.Iterations
	if a.number = min(a.log.progress.Iterations, len(all)); a.number == len(all) {
		return a.iterate(ctx)
	}
	cut, resume, fork := all[a.number], a.resume, a.fork
	draft := r.sessions().DraftPath(cut.SessionID, r.id)
	hasDraft := !p.NewSession && cut.SessionID != "" && files.Exists(draft)
	switch {
	case hasDraft:
		a.resume, a.fork = "", false
	case cut.SessionFilePath != "":
		a.resume, a.fork = cut.SessionID, false
	}
	result.Iterations = slices.Clone(all[:a.number])
	prompt, err := a.nextIteration(ctx)
	if result.Iterations = all[:a.number]; err != nil {
		return err
	}
	if hasDraft {
		if err := a.restoreDraft(ctx, cut.SessionID, cut.SessionFilePath != "" || cut.SessionID == resume && !fork); err != nil {
			return fmt.Errorf("restoring the session %s, which --new-session does without: %w", cut.SessionID, err)
		}
	}
	if noted := prompt + goOnNote; len(noted) <= MaxPromptBytes && r.checkPromptSize(noted) == nil {
		prompt = noted
	}
	if err := a.ask(ctx, prompt); err != nil {
		return err
	}
	a.iterated()
	a.resume = ""
	return a.iterate(ctx)
}

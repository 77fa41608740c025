package core

import (
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/brief"
	"github.com/sandcastle-go/sandcastle/core/internal/destination"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// prepare finds, while somebody is still there to mend it, all that would make every task fail.
func (work *liveWork) prepare(ctx context.Context) (err error) {
	if err := work.validate(); err != nil {
		return refusal.Of(err)
	}
	if work.backlog, err = work.Tasks.open(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{work.checkNotifyTrust, work.probe, work.survey, work.reopen} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	var open, due int
	for _, t := range work.tasks {
		if t.State == TaskReady || t.State == TaskWaiting {
			if err := t.foresee(ctx); err != nil {
				return err
			}
			if open++; t.result.Commit == "" {
				due++
			}
		}
	}
	work.ledger.plan(work.destination, work.tasks)
	if due > 0 && !work.NoPreflight {
		if err := work.preflight(ctx, min(due, work.Jobs)); err != nil {
			return err
		}
	}
	if open == 0 || work.DryRun {
		return nil
	}
	return work.destination.Make(work.usingGit(ctx))
}

func (work *liveWork) usingGit(ctx context.Context) context.Context {
	return work.probes[0].merging(ctx)
}

// probe makes the checks that come before a task's run and its review, once for all.
func (work *liveWork) probe(ctx context.Context) error {
	worker, err := work.taskOptions("task", "task")
	all := []RunOptions{worker}
	if work.Review && err == nil {
		var reviewer RunOptions
		reviewer, err = work.reviewOptions(work.runOptions(), "<review>", new(brief.Verdict))
		all = append(all, reviewer)
	}
	if err != nil {
		return err
	}
	for _, options := range all {
		r := asideRequest(toIterate, options, "")
		work.probes = append(work.probes, r)
		if err := r.prepare(ctx); err != nil {
			return err
		}
		for _, warning := range r.warnings {
			work.ledger.warn(warning)
		}
	}
	work.Run.Sandbox.Name = work.probes[0].Sandbox.Name
	return nil
}

// asideRequest is for a run at a commit, by default HEAD, whose branch nobody needs.
func asideRequest(purpose purpose, options RunOptions, commit string) *request {
	r := newRequest(purpose, options)
	r.Into, r.Branch, r.BaseBranch, r.job = "", "sandcastle/tmp/"+r.id, commit, &job{}
	return r
}

// survey lists the tasks, and finds where they start from.
func (work *liveWork) survey(ctx context.Context) (err error) {
	if err := work.list(ctx); err != nil {
		return err
	}
	open := map[string]bool{}
	for _, t := range work.tasks {
		open[t.Branch] = t.State != TaskDone
	}
	work.destination, err = destination.Open(work.usingGit(ctx), work.backlog.project, destination.Options{
		Into: work.Run.Into, Push: work.Push, PR: work.PR, Offline: work.DryRun, Open: open, Vet: work.probes[0].heldForSecret, Warn: work.ledger.warn,
	})
	return err
}

// reopen starts a new round of the task to retry, if that has landed or needed no change.
func (work *liveWork) reopen(ctx context.Context) error {
	at := slices.IndexFunc(work.tasks, func(t *assignment) bool { return t.ID == work.Retry })
	if at < 0 || work.DryRun {
		return nil
	}
	t, using := work.tasks[at], work.usingGit(ctx)
	commit, err := work.destination.Landed(using, t.parcel())
	if err != nil || commit == "" && t.State != TaskDone {
		return err
	}
	if err := work.backlog.tracker.Record(using, t.origin.task, commit); err != nil {
		return err
	}
	if err := work.backlog.tracker.Reopen(using, t.ID); err != nil {
		return err
	}
	return work.survey(ctx)
}

func (work *liveWork) noSuchTask() error {
	var known []string
	for _, t := range work.tasks {
		known = append(known, t.ID)
	}
	if len(known) == 0 || len(known) > 20 {
		return refusal.Errorf("the backlog has no task %.80q: see `sandcastle tasks`; one that is closed has to be reopened in its tracker", work.Retry)
	}
	return refusal.Errorf("the backlog has no task %.80q: %s", work.Retry, suggest.Hint(work.Retry, known))
}

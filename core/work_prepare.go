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
func (n *night) prepare(ctx context.Context) (err error) {
	if err := n.validate(); err != nil {
		return refusal.Of(err)
	}
	if n.backlog, err = n.Tasks.open(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{n.checkNotifyTrust, n.probe, n.survey, n.reopen} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	var open, due int
	for _, t := range n.tasks {
		if t.State == TaskReady || t.State == TaskWaiting {
			if err := t.foresee(ctx); err != nil {
				return err
			}
			if open++; t.result.Commit == "" {
				due++
			}
		}
	}
	n.ledger.plan(n.destination, n.tasks)
	if due > 0 && !n.NoPreflight {
		if err := n.preflight(ctx, min(due, n.Jobs)); err != nil {
			return err
		}
	}
	if open == 0 || n.DryRun {
		return nil
	}
	return n.destination.Make(n.usingGit(ctx))
}

func (n *night) usingGit(ctx context.Context) context.Context { return n.probes[0].merging(ctx) }

// probe makes the checks that come before a task's run and its review, once for all.
func (n *night) probe(ctx context.Context) error {
	worker, err := n.taskOptions("task", "task")
	all := []RunOptions{worker}
	if n.Review && err == nil {
		var reviewer RunOptions
		reviewer, err = n.reviewOptions(n.runOptions(), "<review>", new(brief.Verdict))
		all = append(all, reviewer)
	}
	if err != nil {
		return err
	}
	for _, options := range all {
		r := asideRequest(toIterate, options, "")
		n.probes = append(n.probes, r)
		if err := r.prepare(ctx); err != nil {
			return err
		}
		for _, warning := range r.warnings {
			n.ledger.warn(warning)
		}
	}
	n.Run.Sandbox.Name = n.probes[0].Sandbox.Name
	return nil
}

// asideRequest is for a run at a commit, by default HEAD, whose branch nobody needs.
func asideRequest(purpose purpose, options RunOptions, commit string) *request {
	r := newRequest(purpose, options)
	r.Into, r.Branch, r.BaseBranch, r.job = "", "sandcastle/tmp/"+r.id, commit, &job{}
	return r
}

// survey lists the tasks, and finds where they start from.
func (n *night) survey(ctx context.Context) (err error) {
	if err := n.list(ctx); err != nil {
		return err
	}
	open := map[string]bool{}
	for _, t := range n.tasks {
		open[t.Branch] = t.State != TaskDone
	}
	n.destination, err = destination.Open(n.usingGit(ctx), n.backlog.project, destination.Options{
		Into: n.Run.Into, Push: n.Push, PR: n.PR, Offline: n.DryRun, Open: open, Vet: n.probes[0].heldForSecret, Warn: n.ledger.warn,
	})
	return err
}

// reopen starts a new round of the task to retry, if that has landed or needed no change.
func (n *night) reopen(ctx context.Context) error {
	at := slices.IndexFunc(n.tasks, func(t *assignment) bool { return t.ID == n.Retry })
	if at < 0 || n.DryRun {
		return nil
	}
	t, using := n.tasks[at], n.usingGit(ctx)
	commit, err := n.destination.Landed(using, t.parcel())
	if err != nil || commit == "" && t.State != TaskDone {
		return err
	}
	if err := n.backlog.tracker.Record(using, t.origin.task, commit); err != nil {
		return err
	}
	if err := n.backlog.tracker.Reopen(using, t.ID); err != nil {
		return err
	}
	return n.survey(ctx)
}

func (n *night) noSuchTask() error {
	var known []string
	for _, t := range n.tasks {
		known = append(known, t.ID)
	}
	if len(known) == 0 || len(known) > 20 {
		return refusal.Errorf("the backlog has no task %.80q: see `sandcastle tasks`; one that is closed has to be reopened in its tracker", n.Retry)
	}
	return refusal.Errorf("the backlog has no task %.80q: %s", n.Retry, suggest.Hint(n.Retry, known))
}

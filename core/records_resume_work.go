package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

const goOnNote = "\n\nYou were at work on this before, and were cut off. Your commits and your uncommitted edits are still here, " +
	"but no program that you started. Look at `git log` and `git status`, and go on from there: do not do again what is done."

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
	if noted := prompt + goOnNote; r.takesPrompt(noted) {
		prompt = noted
	}
	if err := a.ask(ctx, prompt); err != nil {
		return err
	}
	a.iterated()
	a.resume = ""
	return a.iterate(ctx)
}

package core

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// heldWorktree is a worktree that this process holds, with the request that
// describes it.
type heldWorktree struct {
	request *request
	db      *store.Store
	tree    *worktree.Worktree
	// vouchedEnv is the worktree's own .env as it was before any agent could write it.
	vouchedEnv environment.File
	// secrets are those of earlier runs, which may have left them in files.
	secrets []string
	// failed is set if, in a worktree that is kept, the last agent's run has failed.
	failed bool
	// check is the last run's, if there was one. What is merged from here on must pass it.
	check *string
}

// begin checks a request, claims its worktree, and starts its log. Unless it
// fails, the worktree's end must follow.
func begin(ctx context.Context, r *request) (*heldWorktree, *runLog, error) {
	if err := r.prepare(ctx); err != nil {
		return nil, nil, err
	}
	w, err := claimWorktree(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	log, err := startLog(w, r)
	if err != nil {
		defer w.release()
		return nil, nil, also(err, w.tree.Close(cleaningUp(ctx), true))
	}
	return w, log, nil
}

// claimWorktree takes the request's branch or folder, once the runs that died
// have given theirs up.
func claimWorktree(ctx context.Context, r *request) (*heldWorktree, error) {
	db, err := store.Open(ctx, r.project.Repo.StatePath())
	if err != nil {
		return nil, err
	}
	recovered, err := recoverDead(ctx, r.project, db)
	if err != nil {
		r.warnings = append(r.warnings, err.Error())
	}
	for _, result := range recovered {
		r.warnings = append(r.warnings, result.Warnings...)
	}
	tree, err := worktree.Claim(r.settingUpGit(ctx), db, r.plan)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &heldWorktree{request: r, db: db, tree: tree}, nil
}

// open makes the working tree, copies into it, and runs the hooks that follow.
func (w *heldWorktree) open(ctx context.Context, log *runLog) error {
	r := w.request
	log.phase(event.PhaseWorktree, "")
	if err := w.tree.Open(r.settingUpGit(ctx)); err != nil {
		return err
	}
	log.opened(w.tree)
	if len(r.Copy) > 0 {
		log.phase(event.PhaseCopy, strings.Join(r.Copy, ", "))
		if err := w.tree.Copy(watchdog.With(ctx, timeout("copying", "copy-timeout", r.CopyTimeout))); err != nil {
			return err
		}
	}
	return w.vouchFor(func() error { return runHooks(ctx, r.Hooks.Host.OnWorktreeReady, r.HookTimeout, log, w.hostShell(log)) })
}

// work does a request's job in a new sandbox, and lands its commits.
func (w *heldWorktree) work(ctx context.Context, r *request, log *runLog) error {
	if err := (&liveSandbox{worktree: w, request: r}).once(ctx, log, (*agent).work); err != nil {
		return err
	}
	return w.delivery(r, log).run(ctx)
}

// delivery gives the agent a new sandbox each time that it must mend something.
func (w *heldWorktree) delivery(r *request, log *runLog) *delivery {
	return &delivery{worktree: w, request: r, setUp: r, log: log, again: func(ctx context.Context, turn turn) error {
		if err := w.tree.Unshare(cleaningUp(ctx)); err != nil {
			return err
		}
		return (&liveSandbox{worktree: w, request: r, withoutHostHooks: true}).once(ctx, log, turn)
	}}
}

// collect runs one of the tree's ways of collecting, which no cancellation stops.
func (w *heldWorktree) collect(ctx context.Context, r *request, log *runLog, how func(context.Context) error) error {
	if w.tree.InPlace() { // Its commits land as they are collected.
		w.holdSecrets(r, log)
	}
	err := how(r.collecting(ctx))
	log.commits(w.tree.Report().Commits)
	return err
}

func (r *request) collecting(ctx context.Context) context.Context {
	return watchdog.With(context.WithoutCancel(ctx), timeout("collecting commits", "collect-timeout", r.CollectTimeout))
}

// end removes the worktree or preserves it, ends the run that holds it, and lets go.
func (w *heldWorktree) end(ctx context.Context, log *runLog, err error, failed bool) (*Result, error) {
	defer w.release()
	err = also(err, w.tree.Close(cleaningUp(ctx), failed || err != nil))
	return log.end(ctx, w.tree.Report(), err)
}

// cleaningUp is not held to the run's git timeout, which may be the very thing that failed.
func cleaningUp(ctx context.Context) context.Context {
	return watchdog.With(context.WithoutCancel(ctx), watchdog.Limit{After: time.Minute, Cause: errors.New("git hung for a minute while cleaning up")})
}

func (w *heldWorktree) release() {
	w.tree.Release()
	_ = w.db.Close() // Every write has been committed.
}

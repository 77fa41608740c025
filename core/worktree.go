package core

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/watchdog"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
)

// heldWorktree is a worktree that this process holds, with the request that
// describes it.
type heldWorktree struct {
	request *request
	db      *store.Store
	tree    *worktree.Worktree
}

// claimWorktree takes the request's branch or folder, once the runs that died
// have given theirs up. The worktree must be closed, and then released.
func claimWorktree(ctx context.Context, r *request) (*heldWorktree, error) {
	db, err := store.Open(ctx, r.project.Repo.StatePath())
	if err != nil {
		return nil, err
	}
	recovered, err := recoverDead(ctx, r, db)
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
	if err := w.tree.Open(r.settingUpGit(ctx), r.plan); err != nil {
		return err
	}
	if len(r.Copy) > 0 {
		log.phase(event.PhaseCopy, strings.Join(r.Copy, ", "))
		if err := w.tree.Copy(watchdog.With(ctx, timeout("copying", "copy-timeout", r.CopyTimeout)), r.plan); err != nil {
			return err
		}
	}
	return runHooks(ctx, r.Hooks.Host.OnWorktreeReady, r.HookTimeout, log, w.hostShell(log))
}

// inSandbox makes a sandbox, uses it, destroys it, and then takes stock of the
// worktree, whatever has gone wrong on the way.
func (w *heldWorktree) inSandbox(ctx context.Context, r *request, log *runLog, use func(*sandbox) error) error {
	s := &sandbox{worktree: w, request: r}
	err := s.create(ctx, log)
	if err == nil {
		err = use(s)
	}
	log.phase(event.PhaseCleanUp, "")
	err = also(err, s.destroy(ctx))
	return also(err, w.collect(ctx, r, log, w.tree.Settle))
}

// collect runs one of the tree's ways of collecting, which no cancellation stops.
func (w *heldWorktree) collect(ctx context.Context, r *request, log *runLog, how func(context.Context) error) error {
	err := how(r.collecting(ctx))
	log.commits(w.tree.Report().Commits)
	return err
}

func (r *request) collecting(ctx context.Context) context.Context {
	return watchdog.With(context.WithoutCancel(ctx), timeout("collecting commits", "collect-timeout", r.CollectTimeout))
}

func (w *heldWorktree) land(ctx context.Context, log *runLog) error {
	if !w.tree.Merges() {
		return nil
	}
	log.phase(event.PhaseMerge, "")
	return w.tree.Land(watchdog.With(ctx, timeout("the merge", "merge-timeout", w.request.MergeTimeout)))
}

// close removes the worktree, or preserves it. It is not held to the run's git
// timeout, which may be the very thing that failed.
func (w *heldWorktree) close(ctx context.Context, failed bool) error {
	return w.tree.Close(cleaningUp(ctx), failed)
}

func cleaningUp(ctx context.Context) context.Context {
	return watchdog.With(context.WithoutCancel(ctx), watchdog.Limit{After: time.Minute, Cause: errors.New("git hung for a minute while cleaning up")})
}

func (w *heldWorktree) release() {
	w.tree.Release()
	_ = w.db.Close() // Every write has been committed.
}

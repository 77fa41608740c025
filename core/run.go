package core

import (
	"context"
	"errors"
)

// Run is the whole life of one job: it opens a worktree, makes a sandbox, runs
// the agent, lands its commits, and cleans up.
//
// The result is never nil. Commits that cannot be merged are no error; see
// [Result.Merge]. If ctx ends, the agent and its children are stopped, their work
// is kept, and the error wraps the cause.
func Run(ctx context.Context, options RunOptions) (*Result, error) {
	r := newRequest(options)
	defer r.close()
	if err := r.prepare(ctx); err != nil {
		return r.unstarted(ctx, err)
	}
	w, err := claimWorktree(ctx, r)
	if err != nil {
		return r.unstarted(ctx, err)
	}
	defer w.release()
	ctx, log, err := startLog(ctx, w, r)
	if err != nil {
		return r.unstarted(ctx, errors.Join(err, w.close(ctx, true)))
	}

	err = w.open(ctx, log)
	if err == nil {
		err = w.inSandbox(ctx, r, log, func(s *sandbox) error { return s.iterate(ctx, r, log) })
	}
	if err == nil {
		err = w.land(ctx, log)
	}
	err = also(err, w.close(ctx, err != nil))
	return log.end(ctx, w.tree.Report(), err)
}

// also adds an error from cleaning up to the one that came first, if it is news.
func also(first, later error) error {
	if first != nil && (later == nil || first.Error() == later.Error()) {
		return first
	}
	if first == nil {
		return later
	}
	return errors.Join(first, later)
}

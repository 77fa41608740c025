package core

import (
	"context"
	"sync"
)

// Run is the whole life of one job: it opens a worktree, makes a sandbox, runs
// the agent, lands its commits, and cleans up.
//
// The result is never nil. Commits that cannot be merged are no error; see
// [Result.Merge]. If ctx ends, the agent and its children are stopped, their work
// is kept, and the error wraps the cause.
func Run(ctx context.Context, options RunOptions) (*Result, error) {
	r := newRequest(toIterate, options)
	r.resumable = true
	return once(ctx, r)
}

// Interactive is [Run] with the agent's own interface on the user's terminal, in
// place of the iterations. The prompt is optional. The sandbox may be none. With an
// agent that has no interface it is a plain chat, which shows the agent's side through
// OnEvent or Log, or if there is neither, on the terminal.
func Interactive(ctx context.Context, options RunOptions) (*Result, error) {
	return once(ctx, newRequest(toInteract, options))
}

// Shell is [Interactive] with a shell in place of the agent, in the sandbox and
// with the environment that the agent would get. Its exit code is no error.
func Shell(ctx context.Context, options RunOptions) (*Result, error) {
	return once(ctx, newRequest(toShell, options))
}

// once is the lifecycle of one job.
func once(ctx context.Context, r *request) (*Result, error) {
	return inWorktree(ctx, r, func(ctx context.Context, w *heldWorktree, log *runLog) error {
		if err := w.open(ctx, log); err != nil {
			return err
		}
		return w.work(ctx, r, log)
	})
}

// inWorktree checks a request, claims its worktree, and records work as a run. However
// that ends, the worktree is removed or preserved, and the request closed.
func inWorktree(ctx context.Context, r *request, work func(context.Context, *heldWorktree, *runLog) error) (*Result, error) {
	closePlugins := sync.OnceFunc(r.close)
	defer closePlugins()
	w, log, err := begin(ctx, r)
	if err != nil {
		return r.unstarted(ctx, err)
	}
	err = log.while(ctx, func(ctx context.Context) error { return work(ctx, w, log) })
	go closePlugins()
	return w.end(ctx, log, err, false)
}

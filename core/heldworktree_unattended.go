package core

import (
	"context"
	"slices"
)

// openUnattended is open for a branch that agents have written and nobody has read. All the
// host's hooks run now, among the user's own files, and never in a worktree that an agent has had.
func (w *heldWorktree) openUnattended(ctx context.Context, log *runLog) error {
	bare := *w.request
	bare.Hooks.Host = HostHooks{}
	hooks := slices.Concat(w.request.Hooks.Host.OnWorktreeReady, w.request.Hooks.Host.OnSandboxReady)
	unhooked := &heldWorktree{request: &bare, db: w.db, tree: w.tree}
	if err := unhooked.open(ctx, log); err != nil || len(hooks) == 0 || w.tree.Reused() {
		return err
	}
	return w.tree.WithUsersFiles(w.request.settingUpGit(ctx), func() error {
		return w.vouchFor(func() error { return runHooks(ctx, hooks, w.request.HookTimeout, log, w.hostShell(log)) })
	})
}

// takeStock stands in for an agent's turn that adds nothing.
func (w *heldWorktree) takeStock(ctx context.Context, log *runLog) error {
	w.tree.NextRun()
	if err := w.tree.Begin(); err != nil {
		return err
	}
	return w.collect(ctx, w.request, log, w.tree.Settle)
}

// openAt is open for a commit that an agent may have written. All the host's hooks
// run first, on the user's own commit, since one could run any file that it finds.
func (w *heldWorktree) openAt(ctx context.Context, log *runLog, setUp *request, commit string) error {
	if err := w.open(ctx, log); err != nil {
		return err
	}
	if err := runHooks(ctx, setUp.Hooks.Host.OnSandboxReady, setUp.HookTimeout, log, w.hostShell(log)); err != nil {
		return err
	}
	return w.tree.Switch(w.request.settingUpGit(ctx), commit)
}

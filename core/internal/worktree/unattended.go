package worktree

import (
	"context"
	"errors"
)

// Reused reports whether an earlier run has preserved the worktree.
func (w *Worktree) Reused() bool { return w.reused }

// Unfinished reports whether Settle has found edits, or an operation that is half done.
func (w *Worktree) Unfinished() bool { return w.unfinished }

// WithUsersFiles calls do while a new worktree has the files of the user's own commit,
// in place of its branch's, which an agent may have written.
func (w *Worktree) WithUsersFiles(ctx context.Context, do func() error) error {
	top := w.parts[0].repo
	if w.plan.head == w.record.Repositories[0].Tip {
		return do()
	}
	if err := top.Show(ctx, w.plan.head); err != nil {
		return err
	}
	return errors.Join(do(), top.CheckOut(ctx))
}

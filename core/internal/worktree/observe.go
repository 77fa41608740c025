package worktree

import (
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Expose is Share for an agent that no sandbox confines, and which therefore uses
// the host's own git directory.
func (w *Worktree) Expose(ctx context.Context) error {
	if w.parts[0].private.Exists() {
		return refusal.Errorf("a sandbox's git has unfinished work in %s: finish it in a sandbox, as with `sandcastle shell --branch %s`", w.record.Dir, w.record.Branch)
	}
	w.unconfined = true
	record := &w.record.Repositories[0]
	if w.InPlace() {
		record.Tip = w.record.Start
	} else if err := w.revisit(ctx); err != nil {
		return err
	}
	record.Base = record.Tip
	return nil
}

// observe is collecting for a part that has no private git directory: whatever
// was committed there is on the host already.
func (w *Worktree) observe(ctx context.Context, position int) error {
	p, record := w.parts[position], &w.record.Repositories[position]
	if p.gone || w.InPlace() && !w.unconfined {
		return nil
	}
	branch, head, err := p.repo.Head(ctx)
	switch {
	case errors.Is(err, git.ErrUnborn):
		return nil
	case err != nil:
		return err
	case position > 0:
		if head == record.Tip {
			return nil
		}
		return w.save(ctx, p, "HEAD", head)
	case w.InPlace():
		w.record.Target, record.Tip = branch, head
	case branch != w.record.Branch:
		return nil
	default:
		if err := w.catchUp(ctx); err != nil {
			return err
		}
	}
	if w.commits, err = p.repo.Commits(ctx, git.Range{Tips: []string{head}, Known: []string{record.Base}}); w.InPlace() {
		if w.outcome.Status = mergequeue.Nothing; len(w.commits) > 0 {
			w.outcome.Status = mergequeue.Merged
		}
	}
	return err
}

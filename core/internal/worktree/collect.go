package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
)

// Collect puts what the agent has committed on its branch. The sandbox may still
// be running.
func (w *Worktree) Collect(ctx context.Context) error {
	if err := w.collect(ctx); err != nil || !w.InPlace() {
		return err
	}
	// A new submodule waits for Settle, which first makes sure that it is harmless.
	if added, err := w.newSubmodules(ctx); err != nil || len(added) > 0 {
		return err
	}
	return w.landInPlace(ctx)
}

func (w *Worktree) collect(ctx context.Context) error {
	var errs []error
	// Submodules go first, so that no commit on a branch points to one that is missing.
	for position, p := range slices.Backward(w.parts) {
		if err := w.noticeIfGone(ctx, position); err != nil {
			errs = append(errs, err)
		} else if p.private.Exists() {
			errs = append(errs, w.collectPart(ctx, position))
		} else {
			errs = append(errs, w.observe(ctx, position))
		}
	}
	err := errors.Join(errs...)
	w.uncollected = err != nil
	return err
}

func (w *Worktree) collectPart(ctx context.Context, position int) error {
	p, record := w.parts[position], &w.record.Repositories[position]
	work, err := p.private.Import(ctx, record.Branch)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(work.Strays)) {
		if err := w.save(ctx, p, name, work.Strays[name]); err != nil {
			return err
		}
	}
	if position == 0 {
		w.borrowed, w.switched = work.Borrowed > 0, work.Switched
		fresh := slices.DeleteFunc(slices.Clone(work.Commits), func(commit string) bool { return w.past[commit] })
		if w.commits, err = w.withReworked(ctx, work.Tip, fresh); err != nil {
			return err
		}
	}
	if work.Tip == p.collected {
		return nil
	}
	if err := w.saveIfDropped(ctx, position, work); err != nil {
		return err
	}
	switch {
	case work.Tip == record.Tip || position == 0 && w.InPlace():
	case position == 0:
		err = w.advanceBranch(ctx, work)
	default:
		err = w.advanceSubmodule(ctx, position, work.Tip)
	}
	if err == nil {
		p.collected = work.Tip
	}
	return err
}

// saveIfDropped keeps the commits that the agent has rewritten, unless a branch
// of the user's has them or will keep them.
func (w *Worktree) saveIfDropped(ctx context.Context, position int, work privategit.Work) error {
	p := w.parts[position]
	elsewhere := p.collected == w.base(position) && (position > 0 || !w.Merges() || p.collected == w.record.Start)
	if p.collected == "" || elsewhere || slices.Contains(work.Roots, p.collected) || slices.Contains(work.Commits, p.collected) {
		return nil
	}
	if kept, err := p.repo.Contains(ctx, work.Tip, p.collected); err != nil || kept {
		return err
	}
	return w.save(ctx, p, "earlier tip", p.collected)
}

func (w *Worktree) save(ctx context.Context, p *part, name, id string) error {
	ref, err := p.private.Save(ctx, name, id)
	if err != nil || slices.Contains(w.saved, ref) {
		return err
	}
	w.saved = append(w.saved, ref)
	where := ""
	if position := p.private.Position; position > 0 {
		where = " in the submodule " + w.record.Repositories[position].Path
	}
	w.warn(fmt.Sprintf("%q is on no branch, and is kept as %s%s", name, ref, where))
	return nil
}

package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Settle is the last Collect, for when the sandbox is gone. It also finds out
// whether anything is left uncommitted.
func (w *Worktree) Settle(ctx context.Context) error {
	if !w.begun {
		return nil
	}
	collectErr := w.collect(ctx)
	w.unfinished, w.hoarding = false, false
	for position, p := range w.parts {
		if p.gone {
			continue
		}
		if err := w.examine(ctx, position); err != nil {
			w.unfinished = true
			return errors.Join(collectErr, err, w.park(ctx))
		}
	}
	if collectErr != nil || !w.InPlace() {
		return collectErr
	}
	return w.settleInPlace(ctx)
}

func (w *Worktree) examine(ctx context.Context, position int) error {
	p := w.parts[position]
	tracked, edits, err := p.repo.Inspect(ctx)
	if err != nil {
		return err
	}
	if position == 0 && !w.InPlace() {
		if on, err := p.repo.IsOn(ctx, w.record.Branch); err != nil {
			return err
		} else if !on {
			w.unfinished = true
			w.warn(fmt.Sprintf("%s has left the branch %s, so it is kept with whatever was committed there since", w.record.Dir, w.record.Branch))
		}
	}
	if position == 0 && w.InPlace() {
		added, err := w.newSubmodules(ctx)
		if err != nil {
			return err
		}
		tracked = append(tracked, added...)
	}
	if p.private.Operation() != "" || git.Operation(p.repo.GitDir) != "" ||
		slices.ContainsFunc(edits, func(e git.Edit) bool { return position > 0 || !w.isCopy(e.Path) }) ||
		slices.ContainsFunc(tracked, func(e git.Entry) bool { return e.Submodule && w.isFilledByAgent(position, e.Path) }) {
		w.unfinished = true
	}
	if held := p.private.Holds(); held != "" {
		w.warn("the agent's git has " + held)
		w.hoarding = true
	}
	p.edited = edits
	if !p.private.Exists() {
		return nil // No sandbox has been here since the last time.
	}
	return w.disarm(position, tracked, edits)
}

// isFilledByAgent reports whether there are files, which git does not show, in the
// place of a submodule that is not checked out.
func (w *Worktree) isFilledByAgent(position int, submodule string) bool {
	path := filepath.Join(w.record.Repositories[position].Path, submodule)
	dir := filepath.Join(w.record.Dir, path)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return err == nil
	}
	if w.hasPart(path) && files.Exists(filepath.Join(dir, ".git")) || !isRealDir(dir) {
		return false
	}
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0
}

// settleInPlace lands the commits of a head run, and says if more than those has changed.
func (w *Worktree) settleInPlace(ctx context.Context) error {
	top, landed := w.parts[0], w.record.Repositories[0].Tip
	if w.abandoned && top.collected != "" && top.collected != landed && len(top.edited) == 0 && !top.gone {
		changes, err := top.repo.Between(ctx, landed, top.collected)
		if _, head, _ := top.repo.Head(ctx); err != nil || len(changes) > 0 && head == landed {
			w.outcome = mergequeue.Outcome{Status: mergequeue.Blocked, Reason: "the agent's files have been cleared from your folder"}
			return errors.Join(err, w.park(ctx))
		}
	}
	err := w.landInPlace(ctx)
	if err != nil || w.abandoned || w.record.Repositories[0].Tip != landed || w.parked != "" {
		return err
	}
	if left := len(top.edited) - w.usersEdits; left > 0 && !w.unconfined {
		w.warn(fmt.Sprintf("the agent left uncommitted changes (%d) in your folder: see `git status`", left))
	}
	return nil
}

// newSubmodules lists the submodules that landing would add to the user's index,
// or move in it.
func (w *Worktree) newSubmodules(ctx context.Context) ([]git.Entry, error) {
	top, landed := w.parts[0], w.record.Repositories[0].Tip
	if top.collected == "" || top.collected == landed {
		return nil, nil
	}
	changes, err := top.repo.Between(ctx, landed, top.collected)
	return submodulesIn(changes), err
}

func submodulesIn(changes []git.Change) (entries []git.Entry) {
	for _, change := range changes {
		if change.Submodule {
			entries = append(entries, git.Entry{Path: change.Path, Submodule: true})
		}
	}
	return entries
}

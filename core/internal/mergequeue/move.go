package mergequeue

import (
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
)

// move takes the target from current to candidate, with the working tree that
// has it checked out, if one has.
func (l *landing) move(ctx context.Context, current, candidate string) error {
	if !l.InPlace { // which has this lock already
		moves, err := lock.Wait(ctx, l.statePath("move.lock"))
		if err != nil {
			return err
		}
		defer moves.Release()
	}
	checkout, err := l.checkout(ctx)
	move := git.Move{From: current, To: candidate, Files: true}
	inPlace := l.InPlace && checkout != nil && checkout.Dir == l.repo.Dir
	if err == nil && l.InPlace && !inPlace {
		err = l.vetSwitch(ctx, current)
	}
	if err != nil {
		return err
	}
	done, err := l.noteMove(candidate, checkout)
	if err != nil {
		return err
	}
	defer done()
	switch {
	case checkout == nil:
		return l.repo.UpdateRefs(ctx, "land "+l.Source, git.RefUpdate{Name: l.ref, From: current, To: candidate})
	case checkout.Busy != "":
		return stop(Blocked, l.name+" is in the middle of a "+checkout.Busy)
	case inPlace:
		move.Files = false
		return blocked(checkout.Advance(ctx, l.ref, "land "+l.Source, move), "what you have staged is in the way")
	}
	return blocked(checkout.Advance(ctx, l.ref, "land "+l.Source, move), "your own files in "+checkout.Dir+" are in the way")
}

// vetSwitch stops work that was done in a folder whose files the user has since
// swapped for another branch's, which the agent may then have committed.
func (l *landing) vetSwitch(ctx context.Context, current string) error {
	if _, head, err := l.repo.Head(ctx); err != nil || head != current {
		return orStop(err, Blocked, "you switched away from "+l.name+" while the agent worked in your folder")
	}
	return nil
}

func (l *landing) checkout(ctx context.Context) (*git.Checkout, error) {
	if l.Target != "" {
		return l.repo.CheckoutOf(ctx, l.Target)
	}
	if branch, _, err := l.repo.Head(ctx); err != nil || branch != "" {
		return nil, orStop(err, Blocked, "HEAD was detached, and is now on "+branch)
	}
	return &git.Checkout{Repo: l.repo, Busy: git.Operation(l.repo.GitDir)}, nil
}

func blocked(err error, reason string) error {
	inTheWay, ok := errors.AsType[*git.InTheWayError](err)
	switch {
	case !ok:
		return err
	case len(inTheWay.Paths) == 0:
		return stop(Blocked, "git would not update your checkout", inTheWay.Reason)
	}
	return stop(Blocked, reason, inTheWay.Paths...)
}

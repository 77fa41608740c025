package mergequeue

import (
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

// move takes the target from current to candidate, with the working tree that
// has it checked out, if one has.
func (l *landing) move(ctx context.Context, current, candidate string) error {
	checkout, err := l.checkout(ctx)
	switch {
	case err != nil:
		return err
	case checkout == nil:
	case checkout.Busy != "":
		return stop(Blocked, l.name+" is in the middle of a "+checkout.Busy)
	case l.InPlace && checkout.Dir == l.repo.Dir:
		// The index goes first: after a crash between the two, doing both again is harmless.
		if err := checkout.MoveIndex(ctx, current, candidate); err != nil {
			return blocked(err, "what you have staged is in the way")
		}
	default:
		return blocked(checkout.FastForward(ctx, l.Target, candidate), "your uncommitted files in "+checkout.Dir+" are in the way")
	}
	return l.repo.UpdateRefs(ctx, "land "+l.Source, git.RefUpdate{Name: l.ref, From: current, To: candidate})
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

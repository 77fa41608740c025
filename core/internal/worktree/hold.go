package worktree

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
)

const (
	// Patience outlasts whoever has a worktree's lock only to tidy up or to let go.
	Patience = 10 * time.Second
	// gitPatience is how long the git commands of a process that died get to finish.
	gitPatience = 30 * time.Second
)

// Hold is the right to a worktree's id. Git runs in a session of its own and outlives
// this process, so the next holder waits for all that was started through Project.
type Hold struct {
	Project project.Project

	alive    *lock.Lock
	children *lock.Bequest
}

// TakeHold fails with lock.ErrHeld if the id has a holder for longer than patience.
func TakeHold(ctx context.Context, p project.Project, id string, patience time.Duration) (*Hold, error) {
	alive, err := lock.TryFor(ctx, Liveness(p.Repo, id), patience)
	if err != nil {
		return nil, err
	}
	children, err := lock.Inherit(p.Repo.StatePath("worktrees", id+".git.lock"), gitPatience)
	if err != nil {
		alive.Remove()
		return nil, err
	}
	repo := *p.Repo
	repo.Bequest, p.Repo = children.File, &repo
	return &Hold{Project: p, alive: alive, children: children}, nil
}

// Remove lets go. It may be called twice.
func (h *Hold) Remove() {
	h.children.Remove()
	h.alive.Remove()
}

// hold takes the worktree's Hold, and reports whether a preserved one is still as it was read.
func (w *Worktree) hold(ctx context.Context) (unchanged bool, err error) {
	if w.alive, err = TakeHold(ctx, w.project, w.record.ID, Patience); errors.Is(err, lock.ErrHeld) {
		return false, w.heldBy("another run")
	} else if err != nil {
		return false, err
	}
	if w.project = w.alive.Project; !w.reused {
		return true, nil
	}
	now, err := w.store.Worktree(w.record.ID)
	if unchanged = err == nil && now != nil && reflect.DeepEqual(now.Repositories, w.record.Repositories); !unchanged {
		w.Release()
	}
	return unchanged, err
}

package core

import (
	"context"
	"errors"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// ErrStopped is wrapped by the error of a run that [Records.Stop] has ended, and of a
// work that [StopWork] has.
var ErrStopped = errors.New("stopped by `sandcastle stop`")

// runLock is held for as long as a run lasts, and briefly by whoever changes an ended one.
func runLock(repo *git.Repo, id string) string { return repo.StatePath("runs", id+".lock") }

// holdRun waits out those who only look whether the lock is held.
func holdRun(ctx context.Context, repo *git.Repo, id string) (*lock.Lock, error) {
	held, err := lock.TryFor(ctx, runLock(repo, id), time.Second)
	if err != nil {
		return nil, err
	}
	if err := held.ClearKnock(); err != nil {
		held.Remove()
		return nil, err
	}
	return held, nil
}

// Stop ends one run as if its context had ended, and leaves the others in its process
// alone. It returns once the run's work has been kept, with the run as it then
// stands. One that has ended already is no error. If ctx ends, the run still stops.
func (rs *Records) Stop(ctx context.Context, id string) (*RunDetails, error) {
	run, err := rs.find(id)
	if err != nil {
		return nil, err
	}
	if run.Status == string(StatusRunning) {
		if kind := RunKind(run.Kind); kind == RunKindSandbox || kind == RunKindWorktree {
			return nil, refusal.Errorf("%s is a %s that a program or a pipeline keeps: stop the runs in it, or end that program", run.ID, kind)
		}
		if err := lock.Knock(runLock(rs.project.Repo, run.ID)); err != nil && !files.Absent(err) {
			return nil, err
		}
	}
	for run.Status == string(StatusRunning) {
		select {
		case <-time.After(lookInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if run, err = rs.find(run.ID); err != nil {
			return nil, err
		}
	}
	return rs.Get(ctx, run.ID)
}

// untilStopped does work with a context that a knock ends.
func untilStopped(ctx context.Context, knocked func() bool, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	defer func() { cancel(nil); <-watched }()
	go func() {
		defer close(watched)
		for tick := time.Tick(2 * lookInterval); !knocked(); {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
		cancel(ErrStopped)
	}()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), ErrStopped) && !errors.Is(err, ErrStopped) {
		return also(ErrStopped, err)
	}
	return err
}

package tracker

import (
	"context"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Record notes that a task is done, by a commit or with no change. It does nothing if
// the task is done already, or has been reopened since it was listed.
func (t *Tracker) Record(ctx context.Context, task Task, commit string) error {
	return t.records.change(ctx, t.name(task.ID), func(r *record) {
		if task.round > r.Round || task.round == r.Round && !r.done() {
			*r = record{ID: task.ID, URL: task.URL, Stage: stageDelivered, Round: task.round, Commit: commit, Text: digest(task.Title, task.Body)}
		}
	})
}

// Recorded reports whether a task has been done since it was listed, and by which commit.
func (t *Tracker) Recorded(ctx context.Context, task Task) (commit string, done bool, err error) {
	name := t.name(task.ID)
	found, err := t.records.read(ctx, name)
	r := found[name]
	return r.Commit, r.Round > task.round || r.Round == task.round && r.done(), err
}

// Close tells the tracker what Record has noted, unless some process has done so.
func (t *Tracker) Close(ctx context.Context, task Task) error {
	// A lock of its own, so that a slow tracker never holds up a record.
	turn, err := lock.Wait(ctx, t.records.repo.StatePath("tracker.lock"))
	if err != nil {
		return err
	}
	defer turn.Release()
	name := t.name(task.ID)
	found, err := t.records.read(ctx, name)
	if err != nil || found[name].Stage != stageDelivered {
		return err
	}
	limited, watch := t.limit.Start(ctx)
	defer watch.Stop()
	if err := t.source.close(limited, task, found[name].Commit); err != nil {
		return err
	}
	return t.records.change(context.WithoutCancel(ctx), name, func(r *record) {
		if *r == found[name] {
			r.Stage = stageClosed
		}
	})
}

// CloseAgain tries to Close each task that is Unclosed, all within one time limit, and
// gives those that stay so their Reason.
func (t *Tracker) CloseAgain(ctx context.Context, tasks []Task) {
	ctx, watch := t.limit.Start(ctx)
	defer watch.Stop()
	for i := range tasks {
		if task := &tasks[i]; task.Unclosed {
			if err := t.Close(ctx, *task); err != nil {
				task.Reason = fmt.Sprintf("%s: %v", stillOpen, err)
			} else {
				task.Unclosed, task.Reason = false, ""
			}
		}
	}
}

const stillOpen = "it is still open in the tracker"

// Reopen starts a new round of a task that is done.
func (t *Tracker) Reopen(ctx context.Context, id string) error {
	var known bool
	err := t.records.change(ctx, t.name(id), func(r *record) {
		if known = r.Round > 0; r.done() {
			*r = record{ID: id, Stage: stageReopened, Round: r.Round + 1}
		}
	})
	if err == nil && !known {
		return refusal.Errorf("the tracker %s has no task %q that Sandcastle has done: see `sandcastle tasks`", t.kind, id)
	}
	return err
}

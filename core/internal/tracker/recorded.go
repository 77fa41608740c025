package tracker

import "context"

// Recorded reports whether a task has been done since it was listed, and by which commit.
func (t *Tracker) Recorded(ctx context.Context, task Task) (commit string, done bool, err error) {
	name := t.name(task.ID)
	found, err := t.records.read(ctx, name)
	r := found[name]
	return r.Commit, r.Round > task.round || r.Round == task.round && r.done(), err
}

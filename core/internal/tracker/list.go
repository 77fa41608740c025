package tracker

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// State is whether a task can be started. They are core.TaskState's values.
type State string

// The states.
const (
	Ready   State = "ready"
	Waiting State = "waiting"
	Stuck   State = "stuck"
	Done    State = "done"
)

// Task is an item, seen in the light of the records and of the other tasks.
type Task struct {
	item
	State  State
	Reason string
	Branch string
	Commit string
	// WaitsFor is those of DependsOn that are not done.
	WaitsFor []string
	// Unclosed is set if it is done, and the tracker has yet to be told.
	Unclosed bool

	round int
}

// List returns the tasks. It changes nothing.
func (t *Tracker) List(ctx context.Context) ([]Task, error) {
	before, err := t.records.read(ctx, t.kind+"-*")
	if err != nil {
		return nil, err
	}
	limited, watch := t.limit.Start(ctx)
	defer watch.Stop()
	items, err := t.source.list(limited)
	if err == nil {
		err = checkItems(items)
	}
	if err != nil {
		return nil, fmt.Errorf("the tracker %s: %w", t.kind, err)
	}
	after, err := t.records.read(ctx, t.kind+"-*")
	if err != nil {
		return nil, err
	}
	tasks := make([]Task, len(items))
	for i, it := range items {
		name := t.name(it.ID)
		// One that was closed during the listing only looks reopened.
		tasks[i] = t.task(it, after[name], before[name] == after[name])
	}
	obstacles, err := t.obstacles(limited, tasks, after)
	if err != nil {
		return nil, fmt.Errorf("the tracker %s: %w", t.kind, err)
	}
	order(tasks, obstacles)
	return tasks, nil
}

func (t *Tracker) task(it item, r record, settled bool) Task {
	it.DependsOn = distinct(it.DependsOn)
	task := Task{item: it, round: max(r.Round, 1)}
	switch {
	case r.done() && t.reopens && settled && (r.Stage == stageClosed || r.URL != it.URL):
		// Another URL is the same number in another repository.
		task.round++
	case r.done():
		task.State, task.Commit, task.Unclosed = Done, r.Commit, r.Stage == stageDelivered && !it.closed
		if task.Unclosed {
			task.Reason = stillOpen
		} else if r.Text != digest(it.Title, it.Body) {
			task.Reason = "its text has changed since it was done; reopen it to have it done again"
		}
	case it.closed:
		task.State = Done
	}
	if task.Branch = "sandcastle/task/" + t.name(it.ID); task.round > 1 {
		task.Branch += "." + strconv.Itoa(task.round)
	}
	return task
}

func distinct(ids []string) []string {
	seen := make(map[string]bool, len(ids))
	return slices.DeleteFunc(ids, func(id string) bool {
		again := seen[id]
		seen[id] = true
		return again
	})
}

// obstacles says, of each dependency that is not among the tasks, what is wrong with
// it, if anything.
func (t *Tracker) obstacles(ctx context.Context, tasks []Task, recorded map[string]record) (map[string]string, error) {
	known := map[string]string{}
	for _, task := range tasks {
		known[task.ID] = ""
	}
	for _, task := range tasks {
		for _, id := range task.DependsOn {
			// Where a person can reopen a task, only the source knows.
			if _, seen := known[id]; seen || task.State == Done || !t.reopens && recorded[t.name(id)].done() {
				continue
			}
			var err error
			if known[id], err = t.source.outside(ctx, id); err != nil {
				return nil, err
			}
		}
	}
	return known, nil
}

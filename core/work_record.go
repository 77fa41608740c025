package core

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/worklog"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// ErrNoWork is wrapped by the error of a [LoadWork] or a [StopWork] that finds no record.
var ErrNoWork = errors.New("there is no record of a `sandcastle work`")

// workEntry is a line of a work's record. It replaces what earlier lines said of the
// work, less its tasks, or of that task.
type workEntry struct {
	Work  *WorkResult `json:"work,omitempty"`
	Flags []string    `json:"flags,omitempty"`
	Task  *TaskResult `json:"task,omitempty"`
}

// LoadWork returns the record of the [Work] in dir's repository whose id starts with id,
// or of the latest if id is empty. It may still be running. If its process has died,
// it is StatusInterrupted, and the tasks that were running have failed.
func LoadWork(ctx context.Context, dir, id string) (*WorkResult, error) {
	record, err := findWorkIn(ctx, dir, id)
	if err != nil {
		return nil, err
	}
	return readWork(record)
}

// StopWork ends a [Work] of any process as if its context had ended, and returns its record
// once all that its agents have done is kept. The id is as for [LoadWork]. One that has
// ended already is no error. If ctx ends, the work still stops.
func StopWork(ctx context.Context, dir, id string) (*WorkResult, error) {
	record, err := findWorkIn(ctx, dir, id)
	if err != nil {
		return nil, err
	}
	if err := record.Knock(); err != nil {
		return nil, err
	}
	for record.Alive() {
		select {
		case <-time.After(lookInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return readWork(record)
}

func readWork(record worklog.Record) (*WorkResult, error) {
	alive := record.Alive() // Asked later, one that has just ended would look dead.
	result, tasks, position := &WorkResult{WorkID: record.ID, Status: StatusRunning}, []TaskResult{}, map[string]int{}
	err := worklog.Read(record, func(entry workEntry) {
		if entry.Work != nil {
			result, entry.Work.Flags = entry.Work, entry.Flags
		}
		if entry.Task == nil {
			return
		}
		if i, known := position[entry.Task.ID]; known {
			tasks[i] = *entry.Task
		} else {
			position[entry.Task.ID], tasks = len(tasks), append(tasks, *entry.Task)
		}
	})
	if err != nil {
		return nil, err
	}
	if result.Tasks = tasks; alive || result.Status != StatusRunning {
		return result, nil
	}
	result.Status, result.Error = StatusInterrupted, "the process died: run `sandcastle work` again to finish"
	for i := range tasks {
		if task := &tasks[i]; task.Outcome == OutcomeRunning {
			task.Outcome, task.Reason = OutcomeFailed, "it was cut off when the process died"
		}
	}
	return result, nil
}

func findWork(repo *git.Repo, id string) (worklog.Record, error) {
	records, err := worklog.List(repo)
	records = slices.DeleteFunc(records, func(r worklog.Record) bool { return !strings.HasPrefix(r.ID, strings.ToLower(id)) })
	switch {
	case err != nil:
	case len(records) == 0 && id == "":
		err = refusal.Errorf("%w in this repository: run one first", ErrNoWork)
	case len(records) == 0:
		err = refusal.Errorf("%w whose id starts with %.40q: leave the id out for the latest", ErrNoWork, id)
	case len(records) > 1 && id != "":
		err = refusal.Errorf("%s and %s both start with %s: give more of the id", records[0].ID, records[1].ID, id)
	default:
		return records[0], nil
	}
	return worklog.Record{}, err
}

func findWorkIn(ctx context.Context, dir, id string) (worklog.Record, error) {
	repo, err := git.Discover(ctx, cmp.Or(dir, "."))
	if err != nil {
		return worklog.Record{}, err
	}
	return findWork(repo, id)
}

package builtin

import (
	"context"
	"strconv"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/tasklist"
)

// Each task is a state of its own, so that a change does not store the whole list again.
func taskState(id int) string { return "task/" + strconv.Itoa(id) }

func (s *Session) taskList(context.Context) (extension, error) {
	keeper := tasklist.Keeper{
		Load: s.loadTasks,
		Save: func(ctx context.Context, task tasklist.Task) error { return setState(ctx, s, taskState(task.ID), task) },
	}
	return extension{tools: keeper.Tools(), reminder: func() string { return s.loadTasks().Reminder() }}, nil
}

func (s *Session) loadTasks() (list tasklist.List) {
	for id := 1; ; id++ {
		task, err := stateOf[tasklist.Task](s, taskState(id))
		if err != nil || task.ID != id {
			return list
		}
		list = append(list, task)
	}
}

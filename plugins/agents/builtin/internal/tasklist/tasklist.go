// Package tasklist is the list in which a model keeps its plan.
package tasklist

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const (
	maxTasks       = 1000
	maxTitleBytes  = 500
	maxDetailBytes = 16 << 10
	maxReminded    = 20
	remindedWidth  = 120
)

// The states of a task.
const (
	Pending    = "pending"
	InProgress = "in_progress"
	Completed  = "completed"
	Cancelled  = "cancelled"
)

// Task is one item of the plan.
type Task struct {
	// ID counts from 1.
	ID      int    `json:"id"`
	Title   string `json:"title"`
	Details string `json:"details,omitempty"`
	// Status is "pending", "in_progress", "completed" or "cancelled".
	Status string `json:"status"`
}

// List is a session's tasks, in the order of their ids.
type List []Task

// Reminder names the open tasks. It is empty if there are none.
func (l List) Reminder() string {
	open := slices.DeleteFunc(slices.Clone(l), func(t Task) bool { return t.Status == Completed || t.Status == Cancelled })
	if len(open) == 0 {
		return ""
	}
	text := "Your open tasks, to keep up to date with task_update:\n" + open[:min(len(open), maxReminded)].lines(remindedWidth)
	if more := len(open) - maxReminded; more > 0 {
		text += fmt.Sprintf("\nand %d more, in task_list", more)
	}
	return text
}

func (l List) lines(width int) string {
	var lines []string
	for _, task := range l {
		lines = append(lines, fmt.Sprintf("%d. [%s] %s", task.ID, task.Status, printable.Line(task.Title, width)))
	}
	return strings.Join(lines, "\n")
}

func (l List) find(id int) (Task, error) {
	if id < 1 || id > len(l) {
		return Task{}, fmt.Errorf("there is no task %d: task_list gives the ids", id)
	}
	return l[id-1], nil
}

type createInput struct {
	Title   string `json:"title" jsonschema:"one line"`
	Details string `json:"details,omitempty" jsonschema:"what you will need to know to do it"`
}

type updateInput struct {
	ID      int    `json:"id"`
	Status  string `json:"status,omitempty" jsonschema:"pending, in_progress, completed or cancelled"`
	Title   string `json:"title,omitempty"`
	Details string `json:"details,omitempty" jsonschema:"replaces the details"`
}

type getInput struct {
	ID int `json:"id"`
}

// Keeper holds a list. What Save is given must be in the next Load.
type Keeper struct {
	Load func() List
	Save func(context.Context, Task) error
}

// Tools returns the tools that read and change the list.
func (k Keeper) Tools() []tools.Tool {
	get := tools.New("task_get", "Show one task, with its details.", k.get)
	list := tools.New("task_list", "List all your tasks.", func(context.Context, struct{}) (string, error) {
		return cmp.Or(k.Load().lines(maxTitleBytes), "There are no tasks."), nil
	})
	get.Parallel, list.Parallel = true, true
	return []tools.Tool{
		tools.New("task_create", "Add a task to your list. Plan work of several steps this way: the list lasts when the conversation is shortened or resumed.", k.create),
		tools.New("task_update", "Change a task. Mark it in_progress as you start, and completed as soon as it is done.", k.update),
		get, list,
	}
}

func (k Keeper) create(ctx context.Context, in createInput) (string, error) {
	count := len(k.Load())
	if count >= maxTasks {
		return "", fmt.Errorf("there are %d tasks already: reuse a finished one, with task_update", maxTasks)
	}
	return k.save(ctx, Task{ID: count + 1, Title: in.Title, Details: in.Details, Status: Pending})
}

func (k Keeper) update(ctx context.Context, in updateInput) (string, error) {
	task, err := k.Load().find(in.ID)
	if err != nil {
		return "", err
	}
	task.Status, task.Title, task.Details = cmp.Or(in.Status, task.Status), cmp.Or(in.Title, task.Title), cmp.Or(in.Details, task.Details)
	return k.save(ctx, task)
}

func (k Keeper) save(ctx context.Context, task Task) (string, error) {
	task.Title = strings.Join(strings.Fields(task.Title), " ")
	switch {
	case task.Title == "" || len(task.Title) > maxTitleBytes || len(task.Details) > maxDetailBytes:
		return "", fmt.Errorf("a task needs a title of at most %d bytes, and its details are at most %d KiB", maxTitleBytes, maxDetailBytes>>10)
	case !slices.Contains([]string{Pending, InProgress, Completed, Cancelled}, task.Status):
		return "", fmt.Errorf("%.40q is no status: use pending, in_progress, completed or cancelled", task.Status)
	}
	if err := k.Save(ctx, task); err != nil {
		return "", err
	}
	return List{task}.lines(maxTitleBytes), nil
}

func (k Keeper) get(_ context.Context, in getInput) (string, error) {
	task, err := k.Load().find(in.ID)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(List{task}.lines(maxTitleBytes) + "\n" + task.Details), nil
}

package pipeline

import (
	"cmp"
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/sandcastle-go/sandcastle/core"
)

// task is a struct that remembers which listing it is from.
type task struct {
	*starlarkstruct.Struct
	listed core.Task
}

func (*task) Type() string { return "task" }

func (t *task) Hash() (uint32, error) { return starlark.String(t.listed.Branch).Hash() }

// CompareSameType goes by the branch, which no other task has.
func (t *task) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	return starlark.CompareDepth(op, starlark.String(t.listed.Branch), starlark.String(other.(*task).listed.Branch), depth)
}

type tasksCall struct {
	all                     bool
	profile, tracker, label string
}

func parseTasks(args starlark.Tuple, keywords []starlark.Tuple) (c tasksCall, err error) {
	err = starlark.UnpackArgs("tasks", args, keywords, "all??", &c.all, "profile??", &c.profile, "tracker??", &c.tracker, "label??", &c.label)
	return c, err
}

// backlogs has the options of each profile's tracker. They are made before any agent
// runs, since they hold what --trust covers.
type backlogs map[string]core.TaskOptions

func backlogsOf(config *core.Config) backlogs {
	all := backlogs{}
	for _, profile := range append(config.Profiles(), "") {
		if options, err := config.TaskOptions(profile); err == nil {
			all[profile] = options
		}
	}
	return all
}

func (c tasksCall) options(config *core.Config, all backlogs, profile string) (core.TaskOptions, error) {
	profile = cmp.Or(c.profile, profile)
	options, found := all[profile]
	if !found {
		return config.TaskOptions(profile)
	}
	options.OverrideTracker(c.tracker)
	options.Tracker.Label = cmp.Or(c.label, options.Tracker.Label)
	return options, nil
}

func (in *interpreter) list(c tasksCall) (tasks []core.Task, err error) {
	options, err := c.options(in.config, in.backlogs, in.Profile)
	if err != nil {
		return nil, err
	}
	options.Trust = in.Trust
	in.waiting(func() { tasks, err = core.Tasks(in.ctx, options) })
	for _, t := range tasks {
		if t.State == core.TaskStuck && in.listed[t.ID].Reason != t.Reason {
			in.Warn(fmt.Sprintf("the task %s is stuck: %s", t.ID, t.Reason))
		}
		in.listed[t.ID] = t
	}
	return tasks, err
}

func (in *interpreter) tasks(_ *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
	c, err := parseTasks(args, keywords)
	if err != nil {
		return nil, err
	}
	listed, err := in.list(c)
	var tasks []starlark.Value
	for _, t := range listed {
		if c.all || t.State == core.TaskReady {
			tasks = append(tasks, &task{structOf(t), t})
		}
	}
	return starlark.NewList(tasks), err
}

func parseCloseTask(args starlark.Tuple, keywords []starlark.Tuple) (which starlark.Value, o core.CloseTaskOptions, err error) {
	err = starlark.UnpackArgs("close_task", args, keywords, "task", &which, "branch??", &o.Work, "into??", &o.Into, "no_change??", &o.NoChange, "must_be_pushed??", &o.MustBePushed)
	return which, o, err
}

func (in *interpreter) closeTask(_ *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
	which, options, err := parseCloseTask(args, keywords)
	if err != nil {
		return nil, err
	}
	listed, err := in.findTask(which)
	if err != nil {
		return nil, err
	}
	options.Into = cmp.Or(options.Into, in.target)
	in.waiting(func() { err = core.CloseTask(in.ctx, listed, options) })
	if errors.Is(err, core.ErrStillOpen) { // It is done, and the next listing tries again.
		in.Warn(err.Error())
		err = nil
	}
	return starlark.None, err
}

func (in *interpreter) findTask(which starlark.Value) (core.Task, error) {
	var id string
	switch which := which.(type) {
	case *task:
		return which.listed, nil
	case starlark.String:
		id = string(which)
	case starlark.Int:
		id = which.String()
	default:
		return core.Task{}, fmt.Errorf("close_task: got %s, want a task or its id", which.Type())
	}
	if _, found := in.listed[id]; !found {
		if _, err := in.list(tasksCall{}); err != nil {
			return core.Task{}, err
		}
	}
	listed, found := in.listed[id]
	if !found {
		return listed, fmt.Errorf("there is no task %.100q: see `sandcastle tasks`", id)
	}
	return listed, nil
}

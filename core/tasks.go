package core

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/attempt"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/tracker"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// Tracker is where tasks come from. It runs on the host, so no sandbox needs its token.
type Tracker struct {
	// Name is files, github, beads or command. By default it is command if there is a
	// List, and otherwise files.
	Name string
	// Label picks the issues of github, where it is "sandcastle" by default, or of beads.
	Label string
	// List and Close are the shell commands of the tracker command. List prints the
	// tasks as JSON. Close, if there is one, closes $SANDCASTLE_TASK_ID.
	List, Close string
	// Namespace keeps apart two such trackers that may use the same ids.
	Namespace string
	// Timeout limits a listing, and a closing. It is two minutes by default.
	Timeout time.Duration
}

// TaskOptions name a backlog. Their zero value is the files in .sandcastle/tasks.
type TaskOptions struct {
	// Dir is any folder in the repository; by default the current one.
	Dir     string
	Tracker Tracker
	// DryRun keeps [Tasks] from closing what an earlier [CloseTask] could not.
	DryRun bool
	// Trust lets the config's tracker commands run without the agreement that [Trust]
	// records, for as long as their scripts are as [Config.TaskOptions] found them.
	Trust bool

	gitTimeout time.Duration
	// configured is set by [Config.TaskOptions].
	configured *configuredTracker
}

// TaskState is whether a task can be started.
type TaskState string

// The states.
const (
	// TaskReady can be started now.
	TaskReady TaskState = TaskState(tracker.Ready)
	// TaskWaiting will be ready once other tasks of the list are done.
	TaskWaiting TaskState = TaskState(tracker.Waiting)
	// TaskStuck needs a person: it cannot be read, is in a cycle, or depends on a task that
	// is missing, outside the backlog or stuck in one of these ways; or [Work] has left it
	// until it is retried or edited.
	TaskStuck TaskState = TaskState(tracker.Stuck)
	// TaskDone is not to be done again.
	TaskDone TaskState = TaskState(tracker.Done)
)

// Task is one piece of a backlog. Its text is whatever its author wrote.
type Task struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Body  string `json:"body"`
	URL   string `json:"url,omitempty"`
	// DependsOn are ids, and WaitsFor those of them that are not done.
	DependsOn []string  `json:"dependsOn"`
	WaitsFor  []string  `json:"waitsFor"`
	State     TaskState `json:"state"`
	// Reason tells a person why it waits or is stuck, or what is amiss with one that is done.
	Reason string `json:"reason,omitempty"`
	// Branch is a name for the branch to do it on, which no other task has. It stays
	// the same until the task is reopened.
	Branch string `json:"branch"`
	// Commit has the work of a task that is done, unless it needed no change.
	Commit string `json:"commit,omitempty"`

	origin *taskOrigin
}

// taskOrigin is a task as it was listed, and from where.
type taskOrigin struct {
	backlog *backlog
	task    tracker.Task
}

// Tasks lists a backlog in the tracker's order, with the tasks that are done if it
// still has them. It also closes in the tracker what an earlier [CloseTask] could not.
func Tasks(ctx context.Context, options TaskOptions) ([]Task, error) {
	tasks, err := listTasks(ctx, options)
	for i := range tasks {
		if err == nil && tasks[i].State == TaskReady {
			err = tasks[i].noteWait(options.usingGit(ctx))
		}
	}
	return tasks, err
}

// noteWait marks a task that a work would pass over.
func (t *Task) noteWait(ctx context.Context) error {
	repo := t.origin.backlog.project.Repo
	memory, err := attempt.Recall(repo, t.Branch)
	if err != nil || !memory.Waits {
		return err
	}
	tip, err := repo.Resolve(ctx, git.BranchRef(t.Branch))
	if err == nil && memory.StillWaits(t.Title, t.Body, tip) {
		const longest = 200
		t.State = TaskStuck
		t.Reason = strings.TrimSuffix(memory.Last.Outcome+": "+printable.Line(memory.Last.Reason, longest), ": ") +
			"\nit waits for you: use `sandcastle retry`, or edit it"
	}
	return err
}

// listTasks has the states that the tracker gives.
func listTasks(ctx context.Context, options TaskOptions) ([]Task, error) {
	b, err := options.open(ctx)
	if err != nil {
		return nil, err
	}
	ctx = options.usingGit(ctx)
	if err := b.checkTrust(ctx); err != nil {
		return nil, err
	}
	listed, err := b.tracker.List(ctx)
	if err != nil {
		return nil, err
	}
	if !options.DryRun {
		b.tracker.CloseAgain(ctx, listed)
	}
	tasks := make([]Task, len(listed))
	for i, t := range listed {
		tasks[i] = Task{
			ID: t.ID, Title: t.Title, Body: t.Body, URL: t.URL,
			DependsOn: append([]string{}, t.DependsOn...), WaitsFor: append([]string{}, t.WaitsFor...),
			State: TaskState(t.State), Reason: t.Reason, Branch: t.Branch, Commit: t.Commit,
			origin: &taskOrigin{b, t},
		}
	}
	return tasks, context.Cause(ctx)
}

// ReopenTask has a task that is done be listed again, with a new Branch. It does not
// reopen it in the tracker; doing that in github or beads is enough by itself.
func ReopenTask(ctx context.Context, options TaskOptions, id string) error {
	b, err := options.open(ctx)
	if err != nil {
		return err
	}
	return b.tracker.Reopen(options.usingGit(ctx), id)
}

// Validate finds what is wrong with the tracker's settings, and does not call on it.
func (o TaskOptions) Validate(ctx context.Context) error {
	_, err := o.open(ctx)
	return err
}

// backlog is TaskOptions that have been found valid.
type backlog struct {
	TaskOptions
	project project.Project
	tracker *tracker.Tracker
}

func (o TaskOptions) open(ctx context.Context) (b *backlog, err error) {
	b = &backlog{TaskOptions: o}
	if b.project, err = project.Find(o.usingGit(ctx), cmp.Or(o.Dir, ".")); err != nil {
		return nil, err
	}
	b.tracker, err = tracker.Open(b.project, tracker.Settings(o.Tracker))
	return b, refusal.Of(err)
}

func (o TaskOptions) usingGit(ctx context.Context) context.Context {
	limit := RunOptions{GitTimeout: o.gitTimeout}.withDefaults().GitTimeout
	return watchdog.With(ctx, timeout("git's work on the tasks", "git-timeout", limit))
}

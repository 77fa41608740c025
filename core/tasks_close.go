package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// ErrStillOpen is wrapped by the error of a [CloseTask] that has recorded the task as
// done, but could not close it in the tracker. The next [Tasks] tries that again.
var ErrStillOpen = errors.New("it is still open in the tracker")

// CloseTaskOptions say where a task's work is, and where it has to be.
type CloseTaskOptions struct {
	// Work is the commit or branch that has the work; by default the task's Branch.
	Work string
	// NoChange says that the task needed none. Work then need not exist; if it does, it
	// must still have nothing that is undelivered.
	NoChange bool
	// Into is the user's branch; by default the one that is checked out.
	Into string
	// MustBePushed counts the work as delivered only once a remote has it.
	MustBePushed bool
}

// UndeliveredError is why [CloseTask] has left a task open.
type UndeliveredError struct {
	// Task is its id, and Work the commit or branch.
	Task, Work string
	Reason     string
}

func (e *UndeliveredError) Error() string {
	return fmt.Sprintf("the task %s stays open: %s %s", e.Task, e.Work, e.Reason)
}

// CloseTask records that a task from [Tasks] is done, and closes it in the tracker,
// provided that its work is on the user's branch or pushed. Otherwise the error is an
// [UndeliveredError]. Closing a task again, from any process, does nothing more.
func CloseTask(ctx context.Context, task Task, options CloseTaskOptions) error {
	if task.origin == nil {
		return refusal.Errorf("the task %q did not come from Tasks: list the tasks, and close one of those", task.ID)
	}
	b, listed := task.origin.backlog, task.origin.task
	ctx = b.usingGit(ctx)
	if TaskState(listed.State) != TaskDone {
		options.Work = cmp.Or(options.Work, listed.Branch)
		commit, reason, err := options.delivered(ctx, b.project.Repo, listed.Branch)
		if err != nil {
			return err
		}
		if reason != "" {
			return &UndeliveredError{Task: listed.ID, Work: options.Work, Reason: reason}
		}
		if err := b.tracker.Record(ctx, listed, commit); err != nil {
			return err
		}
	}
	// The work that has just been merged may have changed a tracker's script.
	err := b.checkTrust(ctx)
	if err == nil {
		err = b.tracker.Close(ctx, listed)
	}
	if err != nil {
		return fmt.Errorf("the task %s is done, but %w: %w", listed.ID, ErrStillOpen, err)
	}
	return nil
}

// delivered returns the commit to record, or the reason why there is none yet.
func (o CloseTaskOptions) delivered(ctx context.Context, repo *git.Repo, ownBranch string) (commit, reason string, err error) {
	work, err := repo.Resolve(ctx, o.Work)
	switch {
	case err != nil || work == "" && o.NoChange:
		return "", "", err
	case work == "":
		return "", "is no branch or commit; name the one that has the work, or say that no change was needed", nil
	case !o.NoChange:
		commit = work
	}
	into, tip, err := o.target(ctx, repo)
	if err != nil {
		return "", "", err
	}
	merged := false
	if tip != "" && into != ownBranch {
		if merged, err = repo.Contains(ctx, tip, work); err != nil {
			return "", "", err
		}
	}
	if merged && (o.NoChange || !o.MustBePushed) {
		return commit, "", nil
	}
	switch pushed, err := repo.Pushed(ctx, work); {
	case err != nil || pushed:
		return commit, "", err
	case o.MustBePushed:
		return "", "has not been pushed", nil
	case into == "" || into == ownBranch:
		return "", "has not been pushed, and no branch of yours is checked out or named", nil
	}
	return "", "is neither merged into " + into + " nor pushed", nil
}

// target returns the user's branch and its tip, either of which may not exist.
func (o CloseTaskOptions) target(ctx context.Context, repo *git.Repo) (branch, tip string, err error) {
	if o.Into != "" {
		tip, err = repo.Resolve(ctx, git.BranchRef(o.Into))
		return o.Into, tip, err
	}
	if branch, tip, err = repo.Head(ctx); branch == "" {
		return "", "", err
	}
	return branch, tip, err
}

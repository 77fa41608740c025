// Package destination is where a backlog's tasks start from and land, and how they
// get from there to a remote.
package destination

import (
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Default is the branch that tasks land on, unless another is named.
const Default = "sandcastle/work"

// ErrConflict is wrapped by Aim's error if what a task needs does not go together.
var ErrConflict = errors.New("the tasks that it depends on conflict with each other")

// Task is known by its Branch, and Needs are the branches of those that it has waited for.
type Task struct {
	ID, Title, Body, URL, Branch string
	Needs                        []string
	// Closes is set if GitHub can close it by its URL.
	Closes bool
}

// Destination is safe for concurrent use, with one goroutine for each task.
type Destination interface {
	// Start is the branch that the work is for, and the commit that it begins at.
	Start() (branch, commit string)
	// Make creates or moves that branch, if it has to be.
	Make(ctx context.Context) error
	// Landed returns a task's merge commit, if it has one. It comes before the calls below.
	Landed(ctx context.Context, task Task) (string, error)
	// Aim returns the branch that a task starts from and lands on.
	Aim(ctx context.Context, task Task) (string, error)
	// Deliver takes a task that has landed as far as was asked. It may be called again.
	Deliver(ctx context.Context, task Task, commit string) (Delivery, error)
	// Forget removes what Aim made, for a task that has not landed, or is closed.
	Forget(ctx context.Context, task Task) error
}

// Delivery is how far a task has come.
type Delivery struct {
	// PullRequest is a URL. Pending is set while that is open, and Declined if it was
	// closed without a merge.
	PullRequest       string
	Pending, Declined bool
}

// Options describe a destination.
type Options struct {
	// Into may be empty.
	Into     string
	Push, PR bool
	// Offline asks nothing of a remote, and so changes nothing here.
	Offline bool
	// Open has the branch of each task that is not done.
	Open map[string]bool
	// Vet says why the commits between base and tip must not be pushed, if they must not.
	Vet  func(ctx context.Context, base, tip string) (string, error)
	Warn func(string)
}

// checkout is what all destinations know of the user's repository.
type checkout struct {
	Options
	project project.Project
	repo    *git.Repo
	// branch is the user's, or empty, and head its commit.
	branch, head string
}

func (c checkout) isOpen(branch string) bool { return c.Open[branch] }

// Open finds out where the work begins. It moves no branch of the user's.
func Open(ctx context.Context, p project.Project, options Options) (Destination, error) {
	c := checkout{Options: options, project: p, repo: p.Repo}
	var err error
	if c.branch, c.head, err = p.Repo.Head(ctx); err != nil {
		return nil, err
	}
	switch {
	case c.Into != "" && !git.ValidBranch(c.Into):
		return nil, refusal.Errorf("%.250q is not a valid branch name: see `git help check-ref-format`", c.Into)
	case inTheWay(c.Into):
		return nil, refusal.Errorf("a branch named %s would be in the way of the tasks' own: choose another for --into", c.Into)
	case c.PR:
		return openPullRequests(ctx, c)
	}
	return openShared(ctx, c)
}

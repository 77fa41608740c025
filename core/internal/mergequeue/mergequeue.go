// Package mergequeue lands commits on a branch of the host's, one lot at a time
// across all processes. Merges are made in the object database, so a conflict
// never reaches a working tree.
package mergequeue

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
)

// Status is what came of a request.
type Status string

// The statuses, as users see them.
const (
	Merged      Status = "merged"
	Nothing     Status = "nothing"
	Conflict    Status = "conflict"
	Blocked     Status = "blocked"
	Held        Status = "held"
	CheckFailed Status = "check-failed"
)

// Outcome is a Status and, unless the commits landed, why not.
type Outcome struct {
	Status Status
	Reason string
	// Caution is about commits that have landed.
	Caution string
	// A Conflict is between Tip and the target at Against, in Conflicts.
	Tip, Against string
	Conflicts    []string
}

// Check judges the commit that a branch would become, and says why if it must not.
type Check func(ctx context.Context, commit string) (failure string, err error)

// Landed reports whether the target has all the commits.
func (o Outcome) Landed() bool { return o.Status == Merged || o.Status == Nothing }

// Request asks for commits to be landed.
type Request struct {
	// Target is the branch to move, or empty for a detached HEAD. Start is where
	// it stood when the work began.
	Target, Start string
	// Source names the work in a merge commit's message.
	Source string
	// Tip is the commit to land, and Commits are the agent's own behind it.
	Tip     string
	Commits []string
	// Protected are patterns of paths that only a person may merge.
	Protected []string
	// Approved is set if a person has looked at the commits, and asks for this merge.
	Approved bool
	// Check, unless it is nil, runs while the queue waits.
	Check Check
	// Waiting, unless it is nil, is called if the request is not first in the queue.
	Waiting func()

	// InPlace says that the work was done in the repository's own working tree,
	// which therefore has its files already: only the index follows.
	InPlace bool
	// Supersedes is an earlier Tip of this work. If the target is still there, it
	// is replaced instead of merged, as the agent may have amended it.
	Supersedes string
}

// attempts bounds how often the user may move the target during one landing.
const attempts = 5

// Land waits its turn and lands the request. Once the target has begun to move,
// cancelling ctx no longer stops it.
func Land(ctx context.Context, repo *git.Repo, request Request) (Outcome, error) {
	l := &landing{Request: request, repo: repo, ref: git.BranchRef(request.Target), name: request.Target}
	if request.Target == "" {
		l.ref, l.name = "HEAD", "HEAD"
	}
	turn, err := l.queue(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer turn.Release()

	var outcome Outcome
	previous := ""
	for range attempts {
		current, resolveErr := repo.Resolve(ctx, l.ref)
		switch {
		case resolveErr != nil:
			return Outcome{}, resolveErr
		case current == "":
			return Outcome{Status: Blocked, Reason: "the branch " + l.name + " no longer exists"}, nil
		case current == previous:
			return outcome, err // The failure was not for losing a race with the user.
		}
		if outcome, err = l.onto(ctx, current); err == nil && outcome.Status != Blocked {
			return outcome, nil
		}
		previous = current
	}
	if git.Declined(err) {
		return Outcome{Status: Blocked, Reason: fmt.Sprintf("%s was moved during each of %d attempts", l.name, attempts)}, nil
	}
	return outcome, err
}

type landing struct {
	Request
	repo      *git.Repo
	ref, name string
	caution   string
}

// queue waits for the request's turn. Work done in place is landed where nothing can
// cancel it, so like the user's own commits it waits for no check, only for a move.
func (l *landing) queue(ctx context.Context) (*lock.Lock, error) {
	if l.InPlace {
		return lock.Wait(ctx, l.lockPath("move"))
	}
	if turn, err := lock.Try(l.lockPath("turn")); !errors.Is(err, lock.ErrHeld) {
		return turn, err
	}
	if l.Waiting != nil {
		l.Waiting()
	}
	return lock.Wait(ctx, l.lockPath("turn"))
}

func (l *landing) lockPath(purpose string) string {
	return l.repo.StatePath("queues", fmt.Sprintf("%x.%s.lock", sha256.Sum256([]byte(l.Target)), purpose))
}

// stopped is an Outcome other than success, on its way up as an error.
type stopped Outcome

func (s *stopped) Error() string { return s.Reason }

func stop(status Status, reason string, paths ...string) *stopped {
	const shown = 5
	if len(paths) > shown {
		paths = append(paths[:shown:shown], fmt.Sprintf("and %d more", len(paths)-shown))
	}
	if len(paths) > 0 {
		reason += ": " + strings.Join(paths, ", ")
	}
	return &stopped{Status: status, Reason: reason}
}

// onto lands the request on the target, which is at current.
func (l *landing) onto(ctx context.Context, current string) (Outcome, error) {
	candidate, err := l.candidate(ctx, current)
	if err == nil {
		err = l.vet(ctx, current, candidate)
	}
	if err == nil {
		err = l.check(ctx, candidate)
	}
	if err == nil {
		err = l.move(context.WithoutCancel(ctx), current, candidate)
	}
	if outcome, ok := errors.AsType[*stopped](err); ok {
		return Outcome(*outcome), nil
	}
	return Outcome{Status: Merged, Caution: l.caution}, err
}

func (l *landing) check(ctx context.Context, candidate string) error {
	if l.Check == nil {
		return nil
	}
	if failure, err := l.Check(ctx, candidate); err != nil || failure != "" {
		return orStop(err, CheckFailed, failure)
	}
	return nil
}

// candidate returns the commit that the target would become.
func (l *landing) candidate(ctx context.Context, current string) (string, error) {
	// A merge would bring back the commits that the user has taken away.
	if intact, err := l.repo.Contains(ctx, current, l.Start); err != nil || !intact {
		return "", orStop(err, Blocked, l.name+" was rewritten while the agent worked")
	}
	floor := current
	if current == l.Supersedes {
		floor = l.Start
	}
	if ahead, err := l.repo.Contains(ctx, l.Tip, floor); err != nil || ahead && l.Tip != current {
		return l.Tip, err
	}
	if has, err := l.repo.Contains(ctx, current, l.Tip); err != nil || has {
		return "", orStop(err, Nothing, "")
	}
	merged, err := l.repo.Merge(ctx, current, l.Tip)
	switch {
	case err != nil:
		return "", err
	case merged.NeedsDriver:
		return "", stop(Held, "the merge needs a merge driver, which Sandcastle does not run", merged.Conflicts...)
	case merged.Tree == "" && l.InPlace:
		return "", stop(Blocked, "your commits and the agent's change the same lines", merged.Conflicts...)
	case merged.Tree == "":
		conflict := stop(Conflict, "the commits conflict with "+l.name, merged.Conflicts...)
		conflict.Tip, conflict.Against, conflict.Conflicts = l.Tip, current, merged.Conflicts
		return "", conflict
	}
	return l.repo.Commit(ctx, merged.Tree, fmt.Sprintf("Merge %s into %s", l.Source, l.name), current, l.Tip)
}

func orStop(err error, status Status, reason string) error {
	if err != nil {
		return err
	}
	return stop(status, reason)
}

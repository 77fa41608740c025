// Package mergequeue lands commits on a branch of the host's, one lot at a time
// across all processes. Merges are made in the object database, so a conflict
// never reaches a working tree. The lots of one process are checked side by side,
// each on top of those before it, with the outcomes that they would have in turn.
package mergequeue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/leak"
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
	// NeedsGitMerge is set if what holds them is one of the user's filters or merge drivers.
	NeedsGitMerge bool
	// Commit is what the target has become, and Cautions are about what has landed.
	Commit   string
	Cautions []string
	// Failed has the files that failed the check, for an agent to go on from.
	Failed string
	// A Conflict is between Tip and the target at Against, in Conflicts.
	Tip, Against string
	Conflicts    []string
}

// Check judges the commit that a branch would become, and says why if it must not.
type Check func(ctx context.Context, commit string) (failure string, err error)

// Gate is what commits must pass, and who is told how they fare. Any function may be
// nil. All are called on the goroutine that calls Land.
type Gate struct {
	// Check may be called several times, and its context ends once its verdict is of no use.
	Check Check
	// Jobs is how near the front of the queue a request must be for its check to begin.
	Jobs int
	// Message has the commits land as one merge commit, even where they could be fast-forwarded.
	Message func() string

	// Waiting is called when the request has to wait for those before it.
	Waiting func()
	// Stands is called when the last check's verdict turns out to count, and Overtaken
	// when it does not.
	Stands, Overtaken func()
}

func tell(listener func()) {
	if listener != nil {
		listener()
	}
}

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
	// Secrets are values that only a person may merge.
	Secrets []leak.Secret
	// Approved is set if a person has looked at the commits, and asks for this merge.
	Approved bool
	Gate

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
func Land(ctx context.Context, repo *git.Repo, request Request) (outcome Outcome, err error) {
	l := &landing{Request: request, repo: repo, ref: git.BranchRef(request.Target), name: request.Target}
	if request.Target == "" {
		l.ref, l.name = "HEAD", "HEAD"
	}
	if l.InPlace {
		// This work is landed where nothing can cancel it, so like the user's own commits
		// it waits for no check, only for a move.
		moves, err := lock.Wait(ctx, l.statePath("move.lock"))
		if err != nil {
			return Outcome{}, err
		}
		defer moves.Release()
		l.place = alone()
	} else {
		l.place = join(l.statePath("turn.lock"), l.statePath("door.lock"))
	}
	defer func() { l.place.leave(outcome.Commit) }()
	defer context.AfterFunc(ctx, l.place.withdraw)()
	return l.land(ctx)
}

type landing struct {
	Request
	repo      *git.Repo
	ref, name string
	place     *place
	cautions  []string
}

func (l *landing) land(ctx context.Context) (outcome Outcome, err error) {
	previous := ""
	for races := 0; races < attempts; {
		base, guessed, baseErr := l.base(ctx)
		switch {
		case baseErr != nil:
			return Outcome{}, baseErr
		case base == "":
			return Outcome{Status: Blocked, Reason: "the branch " + l.name + " no longer exists"}, nil
		case base == previous:
			return outcome, err // The failure was not for losing a race with the user.
		}
		switch outcome, err = l.onto(ctx, base, guessed); {
		case err == nil && outcome.Status != Blocked:
			return outcome, nil
		case !errors.Is(err, errOvertaken):
			previous = base
			races++
		}
	}
	if git.Declined(err) {
		return Outcome{Status: Blocked, Reason: fmt.Sprintf("%s was moved during each of %d attempts", l.name, attempts)}, nil
	}
	return outcome, err
}

// base waits for a commit to build on: the target's, or a guess at what it will be.
func (l *landing) base(ctx context.Context) (commit string, guessed bool, err error) {
	if commit, err = l.place.await(ctx, l.Jobs, func() { tell(l.Waiting) }); err != nil || commit != "" {
		return commit, true, err
	}
	if commit, err = l.repo.Tip(ctx, l.ref); err == nil {
		l.place.sees(commit)
	}
	return commit, false, err
}

func (l *landing) statePath(purpose string) string {
	return l.repo.StatePath("queues", fmt.Sprintf("%x.%s", sha256.Sum256([]byte(l.Target)), purpose))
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

// needs holds a merge that only the user's own git can make.
func needs(program string, paths []string) *stopped {
	held := stop(Held, "the merge needs a "+program+", which Sandcastle does not run", paths...)
	held.NeedsGitMerge = true
	return held
}

// onto lands the request on the target, provided that this comes to be at base.
func (l *landing) onto(ctx context.Context, base string, guessed bool) (Outcome, error) {
	attempt, end := l.place.attempt(ctx, base)
	defer end()
	candidate, err := l.candidate(attempt, base)
	if err == nil {
		err = l.vet(attempt, base, candidate)
	}
	checked := err == nil && l.Check != nil
	if err == nil {
		l.place.expect(candidate)
		err = l.check(attempt, base, candidate)
	}
	if err != nil {
		l.place.expect(base)
	}
	// Nothing that was found on a guess is a verdict, until the guess has come true.
	if guessErr := l.confirm(attempt, base, guessed); guessErr != nil {
		if checked && errors.Is(guessErr, errOvertaken) {
			tell(l.Overtaken)
		}
		return Outcome{}, guessErr
	}
	if checked {
		tell(l.Stands)
	}
	if err == nil {
		err = l.move(context.WithoutCancel(ctx), base, candidate)
	}
	if outcome, ok := errors.AsType[*stopped](err); ok {
		return Outcome(*outcome), nil
	} else if err != nil {
		return Outcome{}, err
	}
	return Outcome{Status: Merged, Commit: candidate, Cautions: l.cautions}, nil
}

// confirm waits until the request is first in line, with the target at base.
func (l *landing) confirm(ctx context.Context, base string, guessed bool) error {
	if _, err := l.place.await(ctx, 1, func() { tell(l.Waiting) }); err != nil || !guessed {
		return err
	}
	if current, err := l.repo.Tip(ctx, l.ref); err != nil || current == base {
		return err
	}
	return errOvertaken
}

func (l *landing) check(ctx context.Context, base, candidate string) error {
	if l.Check == nil {
		return nil
	}
	failure, err := l.Check(ctx, candidate)
	if err != nil || failure == "" {
		return err
	}
	failed := stop(CheckFailed, failure)
	if failed.Failed, err = l.withoutMessage(ctx, base, candidate); err != nil {
		return err
	}
	return failed
}

// withoutMessage returns a commit with the candidate's files. The caller's message says
// that the work has landed, so no commit that has it may enter the work's own history.
func (l *landing) withoutMessage(ctx context.Context, base, candidate string) (string, error) {
	if l.Message == nil {
		return candidate, nil
	}
	if ahead, err := l.repo.Contains(ctx, l.Tip, base); err != nil || ahead {
		return l.Tip, err
	}
	return l.repo.Commit(ctx, candidate+"^{tree}", fmt.Sprintf("Merge %s into %s", l.name, l.Source), l.Tip, base)
}

// candidate returns the commit that the target would become.
func (l *landing) candidate(ctx context.Context, current string) (string, error) {
	// Each question to git walks all that has landed since the start, so this one answers most.
	bases, err := l.repo.MergeBases(ctx, current, l.Tip)
	intact := slices.Contains(bases, l.Start)
	if err == nil && !intact {
		intact, err = l.repo.Contains(ctx, current, l.Start)
	}
	// A merge would bring back the commits that the user has taken away.
	if !intact {
		return "", orStop(err, Blocked, l.name+" was rewritten while the agent worked")
	}
	ahead := slices.Contains(bases, current)
	if !ahead && current == l.Supersedes {
		ahead, err = l.repo.Contains(ctx, l.Tip, l.Start)
	}
	switch {
	case err != nil:
		return "", err
	case !ahead || l.Tip == current:
	case l.Message == nil:
		return l.Tip, nil
	default:
		return l.commit(ctx, l.Tip+"^{tree}", current)
	}
	if slices.Contains(bases, l.Tip) {
		return "", stop(Nothing, "")
	}
	merged, err := l.repo.Merge(ctx, current, l.Tip)
	switch {
	case err != nil:
		return "", err
	case merged.NeedsDriver:
		// The user's own git merge, which is the cure, would vet nothing.
		return "", cmp.Or[error](l.vet(ctx, cmp.Or(append(bases, current)...), l.Tip), needs("merge driver", merged.Conflicts))
	case merged.Tree == "" && l.InPlace:
		return "", stop(Blocked, "your commits and the agent's change the same lines", merged.Conflicts...)
	case merged.Tree == "":
		conflict := stop(Conflict, "the commits conflict with "+l.name, merged.Conflicts...)
		conflict.Tip, conflict.Against, conflict.Conflicts = l.Tip, current, merged.Conflicts
		return "", conflict
	}
	return l.commit(ctx, merged.Tree, current)
}

func (l *landing) commit(ctx context.Context, tree, current string) (string, error) {
	message := fmt.Sprintf("Merge %s into %s", l.Source, l.name)
	if l.Message != nil {
		message = l.Message()
	}
	return l.repo.Commit(ctx, tree, message, current, l.Tip)
}

func orStop(err error, status Status, reason string) error {
	if err != nil {
		return err
	}
	return stop(status, reason)
}

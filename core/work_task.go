package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/attempt"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/schedule"
)

// maxRefusals is how often a task's work is turned down before it waits for a person, so
// that a job which runs each night does not pay for it for ever.
const maxRefusals = 3

// assignment is one task of a work, for one goroutine at a time.
type assignment struct {
	Task
	work  *liveWork
	repo  *git.Repo
	needs []*assignment

	result TaskResult
	// attempt is set during a turn.
	attempt *attempt.Attempt
	// hadTurn is not set by one that the end of the work has cut off.
	hadTurn bool
	// unconfirmed is set if the branch is empty, and only silence says that this is right.
	unconfirmed bool
}

func newAssignment(work *liveWork, task Task) *assignment {
	t := &assignment{Task: task, work: work, repo: work.backlog.project.Repo, hadTurn: task.State == TaskDone || task.State == TaskStuck}
	t.result = TaskResult{ID: t.ID, Title: t.Title, URL: t.URL, DependsOn: t.DependsOn, Branch: t.Branch, Outcome: OutcomeNotStarted, Reason: t.Reason}
	if t.State == TaskDone {
		t.doneEarlier(t.Commit)
	}
	return t
}

func (t *assignment) doneEarlier(commit string) {
	if t.result.Outcome, t.result.Commit, t.result.Earlier = OutcomeLanded, commit, true; commit == "" {
		t.result.Outcome = OutcomeNoChange
	}
}

func (t *assignment) gather(wanted map[*assignment]bool) {
	if !wanted[t] {
		wanted[t] = true
		for _, need := range t.needs {
			need.gather(wanted)
		}
	}
}

// foresee looks at a task without taking it. In a dry run, it says what would become of it.
func (t *assignment) foresee(ctx context.Context) error {
	work := t.work
	commit, err := work.destination.Landed(work.usingGit(ctx), t.parcel())
	if t.result.Commit = commit; err != nil || !work.DryRun {
		return err
	}
	if commit != "" {
		t.doneEarlier(commit)
		t.result.Reason = "it would be delivered and closed"
		return nil
	}
	memory, err := attempt.Recall(t.repo, t.Branch)
	if err != nil {
		return err
	}
	tip, err := t.tip(ctx)
	switch {
	case t.awaitsPerson(memory, tip):
		t.adopt(memory.Last)
	case t.State == TaskWaiting:
	case tip != "":
		t.result.Reason = "it would go on from " + t.Branch
	default:
		t.result.Reason = "it would start on " + t.Branch
	}
	return err
}

// turn takes a task as far as it will go, unless another process has it.
func (t *assignment) turn(ctx context.Context, worker int) schedule.Verdict {
	var err error
	if t.attempt, err = attempt.Claim(t.repo, t.Branch); errors.Is(err, attempt.ErrTaken) {
		if reason := "another `sandcastle work` has it"; t.result.Outcome == OutcomeNotStarted && t.result.Reason != reason {
			t.set(OutcomeNotStarted, reason)
		}
		return schedule.Later
	}
	t.result.Reason, t.hadTurn = "", true
	if err == nil {
		defer t.attempt.Release()
		err = t.advance(ctx, worker)
	}
	if err != nil {
		t.fail(ctx, err)
	}
	if !t.result.StartedAt.IsZero() && t.result.EndedAt.IsZero() {
		t.result.EndedAt = time.Now()
	}
	t.work.ledger.put(t.result)
	// What is not pushed yet is still there to build on, but not what has no pull request.
	if t.result.Done() || t.undelivered() && !t.work.PR {
		return schedule.Done
	}
	return schedule.Stopped
}

func (t *assignment) advance(ctx context.Context, worker int) error {
	work := t.work
	// Another process may have had it since it was listed.
	commit, done, err := work.backlog.tracker.Recorded(work.usingGit(ctx), t.origin.task)
	if err != nil || done {
		t.doneEarlier(commit)
		return err
	}
	if t.result.Commit, err = t.landed(ctx); err != nil {
		return err
	}
	if t.result.Commit != "" {
		t.result.Earlier = t.result.Worker == 0
		return t.deliver(ctx)
	}
	tip, err := t.tip(ctx)
	switch last := t.attempt.Last; {
	case err != nil:
		return err
	case work.Retry != "" && work.Retry != t.ID:
		t.result.Reason = "it is not done yet: run `sandcastle work`"
		return nil
	case t.awaitsPerson(t.attempt.Memory, tip), work.Retry == "" && last.At.After(work.ledger.began):
		t.adopt(last)
		return nil
	}
	t.result.Worker, t.result.StartedAt = worker, time.Now()
	t.set(OutcomeRunning, "")
	if err := t.try(ctx); err != nil || !t.result.Done() || t.unconfirmed {
		return err
	}
	return t.deliver(ctx)
}

// isVerdict is true of an outcome that turns down work which the agent called finished.
func isVerdict(outcome Outcome) bool {
	return slices.Contains([]Outcome{OutcomeCheckFailed, OutcomeConflict, OutcomeRejected, OutcomeHeld}, outcome)
}

// tip is the commit of the task's branch, if that exists.
func (t *assignment) tip(ctx context.Context) (string, error) {
	return t.repo.Resolve(t.work.usingGit(ctx), git.BranchRef(t.Branch))
}

// awaitsPerson is true of a task that would only end as it did, until somebody does something.
func (t *assignment) awaitsPerson(memory attempt.Memory, tip string) bool {
	return t.work.Retry != t.ID && memory.StillWaits(t.Title, t.Body, tip)
}

func (t *assignment) adopt(last attempt.Ending) {
	t.result.Outcome, t.result.Reason, t.result.Earlier = Outcome(last.Outcome), last.Reason, true
	t.result.NeedsGitMerge = last.NeedsGitMerge
}

func (t *assignment) set(outcome Outcome, reason string) {
	t.result.Outcome, t.result.Reason = outcome, reason
	t.work.ledger.put(t.result)
}

func (t *assignment) warn(err error) {
	if err != nil && len(t.result.Warnings) < maxWarnings && !slices.Contains(t.result.Warnings, err.Error()) {
		t.result.Warnings = append(t.result.Warnings, err.Error())
	}
}

func (t *assignment) fail(ctx context.Context, err error) {
	t.result.Outcome, t.result.Reason, t.result.Earlier = OutcomeFailed, err.Error(), false
	if t.cutOff(ctx, err) {
		t.hadTurn = false
	}
}

// cutOff reports whether err is the end of the whole work, and no fault of the task's.
func (t *assignment) cutOff(ctx context.Context, err error) bool {
	stopped := t.work.stopped(ctx)
	return stopped != nil && (errors.Is(err, stopped) || errors.Is(err, context.Canceled))
}

// explainWait says why a task had no turn, and reports whether that is the work's end.
func (t *assignment) explainWait(stopped error) bool {
	if t.hadTurn || t.result.Outcome != OutcomeNotStarted {
		return !t.hadTurn
	}
	for _, need := range t.needs {
		if !need.result.Done() && (stopped == nil || need.hadTurn) {
			t.set(OutcomeNotStarted, fmt.Sprintf("it depends on %s (%s)", need.ID, need.result.Outcome))
			return false
		}
	}
	t.set(OutcomeNotStarted, fmt.Sprint(stopped))
	return true
}

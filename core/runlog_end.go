package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
)

// end completes the result from the worktree's report, and records it.
func (l *runLog) end(ctx context.Context, report worktree.Report, err error) (*Result, error) {
	result := l.result
	if l.earlier != nil {
		var recallErr error
		if report, recallErr = l.withEarlier(cleaningUp(ctx), report); recallErr != nil {
			l.warn(fmt.Sprintf("the run's earlier commits could not be listed: %v", recallErr))
		}
	}
	result.Branch, result.SavedRefs, result.PreservedWorktreePath = report.Branch, report.Saved, report.Preserved
	result.Merge, result.MergeReason = MergeStatus(report.Outcome.Status), l.redact(report.Outcome.Reason)
	result.NeedsGitMerge, result.Commits = report.Outcome.NeedsGitMerge, commitsOf(report.Commits)
	var cut bool
	if result.Stdout, cut = l.words.Text(); cut {
		result.Stdout = cutMark + result.Stdout
	}
	if broken := context.Cause(l.broken); broken != nil && err == nil {
		l.warn(broken.Error())
	}
	err = result.conclude(ctx, err, l.redactor())

	l.record(event.Event{Kind: event.KindEnd, End: &event.End{Status: string(result.Status), Merge: string(result.Merge), Branch: result.Branch, Error: result.Error}})
	if recordErr := l.close(); recordErr != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the end of the run could not be recorded: %v", recordErr))
	}
	return result, err
}

// close records the result, and only then lets other processes see that the run has gone.
func (l *runLog) close() error {
	if l.held != nil {
		defer l.held.Remove()
	}
	stored := *l.result
	stored.Stdout = "" // The event log has it.
	encoded, err := json.Marshal(stored)
	run := store.Run{ID: stored.RunID, Status: string(stored.Status), Merge: string(stored.Merge), Standing: store.Standing{
		Phase: l.standing.Phase, Iteration: len(stored.Iterations), Commits: len(stored.Commits), Usage: stored.Usage(),
	}}
	err = errors.Join(err, l.db.EndRun(run, encoded, stored.Status.cutShort()), l.journal.Close())
	if !stored.Status.cutShort() {
		err = errors.Join(err, sessions.For(l.repo, l.agentName).RemoveDrafts(run.ID))
	}
	return err
}

// conclude sets the result's status by how the run ended, and returns the error
// for the caller.
func (r *Result) conclude(ctx context.Context, err error, secrets *redact.Redactor) error {
	if err == nil {
		r.Status = cmp.Or(r.Status, StatusCompleted)
		return nil
	}
	final := &finalError{text: secrets.String(err.Error()), causes: []error{err}}
	switch cause := context.Cause(ctx); {
	case r.Status == StatusInterrupted:
	case errors.Is(err, ErrStopped):
		r.Status = StatusCancelled
	case cause != nil && (errors.Is(err, cause) || errors.Is(err, ctx.Err())):
		r.Status = StatusCancelled
		final.causes = append(final.causes, cause, ctx.Err())
	case r.stoppedBy(err):
		r.Status = StatusLimited
	default:
		r.Status = StatusFailed
	}
	r.Error = final.text
	return final
}

// finalError is an error whose text has been cleared of secrets.
type finalError struct {
	text   string
	causes []error
}

func (e *finalError) Error() string   { return e.text }
func (e *finalError) Unwrap() []error { return e.causes }

// unstarted returns the result of a request that never became a run.
func (r *request) unstarted(ctx context.Context, err error) (*Result, error) {
	result := newResult("")
	result.Warnings = r.warnings
	return result, result.conclude(ctx, err, nil)
}

package core

import (
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

// WorkResult is what came of a backlog, also if the work failed. As JSON it is what
// `sandcastle work --json` prints.
type WorkResult struct {
	// WorkID is empty if nothing was recorded, as in a dry run.
	WorkID string `json:"workId"`
	// Status is StatusCompleted if each task had its turn, whatever came of it.
	Status Status `json:"status"`
	// Limit is the one that ended it before that, if one did.
	Limit *Limit `json:"limit,omitempty"`
	// Into is the branch that the tasks land on, or that their pull requests are for.
	// Base is its commit when the work began.
	Into string `json:"into"`
	Base string `json:"base,omitempty"`
	Jobs int    `json:"jobs"`
	// Retry and Flags are those of the [WorkOptions].
	Retry string   `json:"retry,omitempty"`
	Flags []string `json:"-"`

	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Tasks are in the tracker's order. It is never nil.
	Tasks []TaskResult `json:"tasks"`

	// LogFilePath has a line for each task's start and end. Each run has its own log.
	LogFilePath string   `json:"logFilePath,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	// Error is why the work as a whole was refused or stopped.
	Error string `json:"error,omitempty"`
}

// TaskResult is what came of one task.
type TaskResult struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	URL       string   `json:"url,omitempty"`
	DependsOn []string `json:"dependsOn,omitempty"`

	Outcome Outcome `json:"outcome"`
	// Reason explains the outcome. For OutcomeBlocked it is the agent's question.
	Reason string `json:"reason,omitempty"`
	// NeedsGitMerge is as in [Result], for OutcomeHeld.
	NeedsGitMerge bool `json:"needsGitMerge,omitempty"`
	// Earlier is set if the outcome is that of another [Work], earlier or at the same
	// time. This one has spent nothing on the task.
	Earlier bool `json:"earlier,omitempty"`

	// Branch has the commits until they are delivered.
	Branch string `json:"branch"`
	// RunIDs are the task's runs and reviews, oldest first.
	RunIDs []string `json:"runIds,omitempty"`
	// Commit is the merge commit of a task that has landed.
	Commit string `json:"commit,omitempty"`
	// The task's change, landed or not, is the diff from Base to Tip. Both are empty if
	// there is none, and may be if Earlier is set.
	Base string `json:"base,omitempty"`
	Tip  string `json:"tip,omitempty"`
	// Check is the last check that was made.
	Check *event.Check `json:"check,omitempty"`
	// Resolved is set if an agent has resolved a conflict on the branch.
	Resolved bool `json:"resolved,omitempty"`
	// PreservedWorktreePath is set if the worktree was kept, and Leftovers if that has
	// changes which are not committed.
	PreservedWorktreePath string `json:"preservedWorktreePath,omitempty"`
	Leftovers             bool   `json:"leftovers,omitempty"`
	PullRequestURL        string `json:"pullRequestUrl,omitempty"`

	// Worker is the slot that it ran in, from 1 to Jobs, or 0 if it had none.
	Worker    int       `json:"worker,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// EndedAt is zero for a task that is running, or was when its process died.
	EndedAt time.Time   `json:"endedAt,omitzero"`
	Usage   event.Usage `json:"usage"`
	// Hosts are as in [Result], for all its runs together.
	Hosts []event.Host `json:"hosts,omitempty"`

	LogFilePath string   `json:"logFilePath,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
}

// Outcome is how a task ended.
type Outcome string

const (
	// OutcomeLanded means that its commits have passed the gate, and are delivered.
	OutcomeLanded Outcome = "landed"
	// OutcomeNoChange means that the agent found nothing to do.
	OutcomeNoChange Outcome = "no-change"
	// OutcomeCheckFailed means that its commits did not pass the check.
	OutcomeCheckFailed Outcome = "check-failed"
	// OutcomeConflict means that they conflict with what has landed.
	OutcomeConflict Outcome = "conflict"
	// OutcomeHeld means that a person must look first, as at a protected path.
	OutcomeHeld Outcome = "held"
	// OutcomeRejected means that the review turned it down.
	OutcomeRejected Outcome = "rejected"
	// OutcomeBlocked means that the agent has a question.
	OutcomeBlocked Outcome = "blocked"
	// OutcomeFailed means an error, or that it was cut off.
	OutcomeFailed Outcome = "failed"
	// OutcomeNotStarted means that its turn never came.
	OutcomeNotStarted Outcome = "not-started"
	// OutcomeRunning is seen only while the work goes on.
	OutcomeRunning Outcome = "running"
)

// Done reports whether the task has landed, or needed no change.
func (t TaskResult) Done() bool { return t.Outcome == OutcomeLanded || t.Outcome == OutcomeNoChange }

// Done reports whether every task is done.
func (w *WorkResult) Done() bool {
	return w.Error == "" && !slices.ContainsFunc(w.Tasks, func(t TaskResult) bool { return !t.Done() })
}

// Usage is what all the tasks spent.
func (w *WorkResult) Usage() event.Usage {
	var total event.Usage
	for _, task := range w.Tasks {
		total = total.Plus(task.Usage)
	}
	return total
}

package core

import (
	"encoding/json"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/event"
)

// Result is what came of a run, also of one that failed. As JSON it is what
// `sandcastle run --json` prints.
type Result struct {
	// RunID is empty if the run ended before anything was made.
	RunID  string `json:"runId"`
	Status Status `json:"status"`
	// Limit is the one that ended the run or its iterations, if one did.
	Limit *Limit `json:"limit,omitempty"`
	// Merge is set wherever commits were to reach the user's branch, and
	// MergeReason says why they did not.
	Merge       MergeStatus `json:"merge,omitempty"`
	MergeReason string      `json:"mergeReason,omitempty"`
	// NeedsGitMerge is set if they are held for one of the user's git filters or merge
	// drivers. Sandcastle runs neither, so [Merge] cannot take them, but `git merge` can.
	NeedsGitMerge bool `json:"needsGitMerge,omitempty"`
	// MergeCommit is what the target became, if the commits were merged at the run's end.
	MergeCommit string `json:"mergeCommit,omitempty"`
	// Resolved is set if an agent resolved a conflict with the target.
	Resolved bool `json:"resolved,omitempty"`
	// Check is the last check that was made.
	Check *event.Check `json:"check,omitempty"`
	// Branch is where the commits are now.
	Branch string `json:"branch"`
	// Commits are the agent's own, oldest first. It is never nil.
	Commits []Commit `json:"commits"`
	// SavedRefs keep work that is on no branch: the agent's stashes and other
	// branches, and the user's uncommitted files if the agent changed them.
	SavedRefs []string `json:"savedRefs,omitempty"`

	// CompletionSignal is the signal that the agent gave, if it gave one.
	CompletionSignal string `json:"completionSignal,omitempty"`
	// Stdout is the agent's words: the last 1 MiB, marked if cut. The log has all.
	Stdout string `json:"stdout"`
	// Output is the structured output: a JSON string if there is no schema.
	Output     json.RawMessage `json:"output,omitempty"`
	Iterations []Iteration     `json:"iterations"`

	// Hosts are those that were contacted or refused through the proxy or the key
	// broker: the first 500 of each kind.
	Hosts []event.Host `json:"hosts,omitempty"`

	// ExitCode is that of the agent's terminal interface, or of the shell.
	ExitCode *int `json:"exitCode,omitempty"`

	LogFilePath string `json:"logFilePath,omitempty"`
	// PreservedWorktreePath is set if the worktree was kept, with work in it.
	PreservedWorktreePath string `json:"preservedWorktreePath,omitempty"`
	// Warnings are the first hundred. The log has all.
	Warnings []string `json:"warnings,omitempty"`
	Error    string   `json:"error,omitempty"`
}

// Commit is a commit of the agent's.
type Commit struct {
	SHA string `json:"sha"`
}

// Iteration is one invocation of the agent, with its retries.
type Iteration struct {
	// SessionID is for [RunOptions.ResumeSession], and SessionFilePath is where the
	// host keeps that session.
	SessionID       string      `json:"sessionId,omitempty"`
	SessionFilePath string      `json:"sessionFilePath,omitempty"`
	Usage           event.Usage `json:"usage"`
}

// Status is how a run or a work stands.
type Status string

const (
	// StatusRunning is seen only in the record of what has not ended.
	StatusRunning Status = "running"
	// StatusCompleted means that the agent gave its signal, or ran its only iteration.
	StatusCompleted Status = "completed"
	// StatusExhausted means that the agent ran several iterations and gave no signal.
	StatusExhausted Status = "exhausted"
	// StatusFailed means that the run returned an error.
	StatusFailed Status = "failed"
	// StatusLimited means that the run returned a [LimitError].
	StatusLimited Status = "limited"
	// StatusCancelled means that the run's context ended.
	StatusCancelled Status = "cancelled"
	// StatusInterrupted means that the run's process died. See [Recover].
	StatusInterrupted Status = "interrupted"
)

// MergeStatus says whether commits have reached the user's branch.
type MergeStatus string

const (
	// MergeMerged means that they have.
	MergeMerged MergeStatus = "merged"
	// MergeNothing means that there were none.
	MergeNothing MergeStatus = "nothing"
	// MergeConflict means that they conflict with the branch.
	MergeConflict MergeStatus = "conflict"
	// MergeCheckFailed means that they did not pass the check.
	MergeCheckFailed MergeStatus = "check-failed"
	// MergeBlocked means that the user's own work is in the way.
	MergeBlocked MergeStatus = "blocked"
	// MergeHeld means that a person must look first, as at a protected path.
	MergeHeld MergeStatus = "held"
)

// Unmerged reports whether commits that were to be merged stay on their branch.
func (r *Result) Unmerged() bool {
	return r.Merge != "" && r.Merge != MergeMerged && r.Merge != MergeNothing
}

// Usage is what all the iterations spent.
func (r *Result) Usage() event.Usage {
	var total event.Usage
	for _, iteration := range r.Iterations {
		total = total.Plus(iteration.Usage)
	}
	return total
}

func newResult(runID string) *Result {
	return &Result{RunID: runID, Commits: []Commit{}, Iterations: []Iteration{}}
}

// stoppedBy takes note of the limit that err names, and reports whether there is one.
func (r *Result) stoppedBy(err error) bool {
	limited, ok := errors.AsType[*LimitError](err)
	if ok {
		r.Limit = new(limited.Limit)
	}
	return ok
}

func (s Status) cutShort() bool { return s != StatusCompleted && s != StatusExhausted }

func shas(commits []Commit) []string {
	ids := make([]string, len(commits))
	for i, commit := range commits {
		ids[i] = commit.SHA
	}
	return ids
}

func commitsOf(shas []string) []Commit {
	commits := make([]Commit, len(shas))
	for i, sha := range shas {
		commits[i].SHA = sha
	}
	return commits
}

package core

import (
	"cmp"
	"context"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// RunKind is the entry point that a run came from.
type RunKind string

// The kinds. A preflight is the first checks of [Work]. The last two are the lives
// of a kept [Sandbox] and [Worktree].
const (
	RunKindRun         RunKind = "run"
	RunKindInteractive RunKind = "interactive"
	RunKindShell       RunKind = "shell"
	RunKindMerge       RunKind = "merge"
	RunKindPreflight   RunKind = "preflight"
	RunKindSandbox     RunKind = "sandbox"
	RunKindWorktree    RunKind = "worktree"
)

var runKinds = map[purpose]RunKind{
	toIterate: RunKindRun, toInteract: RunKindInteractive, toShell: RunKindShell, toMergeInSandbox: RunKindMerge,
	toMerge: RunKindMerge, toKeepSandbox: RunKindSandbox, toKeepWorktree: RunKindWorktree,
}

// RunRecord is how a run stands.
type RunRecord struct {
	RunID  string  `json:"runId"`
	Name   string  `json:"name,omitempty"`
	Kind   RunKind `json:"kind"`
	Status Status  `json:"status"`
	// Phase is the one that the run is in, or was in last.
	Phase event.Phase `json:"phase,omitempty"`
	Merge MergeStatus `json:"merge,omitempty"`
	// Discarded is set once [Records.Discard] has dropped its work.
	Discarded bool `json:"discarded,omitempty"`

	Agent        string   `json:"agent,omitempty"`
	Sandbox      string   `json:"sandbox,omitempty"`
	Strategy     Strategy `json:"strategy,omitempty"`
	SourceBranch string   `json:"sourceBranch"`
	TargetBranch string   `json:"targetBranch"`

	StartedAt time.Time `json:"startedAt"`
	// EndedAt, for a run that was interrupted, is when that was found.
	EndedAt        time.Time   `json:"endedAt,omitzero"`
	IterationCount int         `json:"iterationCount"`
	CommitCount    int         `json:"commitCount"`
	Usage          event.Usage `json:"usage"`
}

// RunDetails is all that is recorded of a run, but for its events.
type RunDetails struct {
	RunRecord
	// Resumable is set if [Records.Resume] can go on with it.
	Resumable bool `json:"resumable"`
	// MergedSince is set if the run left its commits on a branch, and its target has them by now.
	MergedSince bool `json:"mergedSince,omitempty"`
	// Result has no Stdout. Until the run's end is recorded, it is what has come so far.
	Result *Result `json:"result"`
}

// RunFilter chooses among the runs. The zero value is those that are running, and
// the interrupted ones that nobody has dealt with.
type RunFilter struct {
	// All adds the runs that have ended, or have been dealt with.
	All bool
	// Limit, unless 0, is the size of a page, and Before the id of the last run on the page before.
	Limit  int
	Before string
}

// List returns runs, the newest first. It is never nil.
func (rs *Records) List(ctx context.Context, filter RunFilter) ([]RunRecord, error) {
	page := store.Page{Open: !filter.All, Limit: filter.Limit}
	if filter.Limit < 0 {
		return []RunRecord{}, refusal.Errorf("the limit cannot be negative: give a number of runs, or 0 for all")
	}
	if filter.Before != "" {
		before, err := rs.find(filter.Before)
		if err != nil {
			return []RunRecord{}, err
		}
		page.Before = before.ID
	}
	runs, err := rs.db.Runs(page)
	records := make([]RunRecord, len(runs))
	for i := range runs {
		err = cmp.Or(err, rs.noticeDeath(runs[i]))
		records[i] = recordOf(runs[i])
	}
	return records, cmp.Or(err, context.Cause(ctx))
}

// Get returns one run.
func (rs *Records) Get(ctx context.Context, id string) (*RunDetails, error) {
	run, err := rs.load(id)
	if err != nil {
		return nil, err
	}
	details := &RunDetails{RunRecord: recordOf(&run.Run), Result: run.result}
	if details.Result == nil {
		past, err := readPast(ctx, rs.project.Repo, run.ID)
		if err != nil {
			return nil, err
		}
		details.Result = past.result(&run.Run)
	}
	details.Resumable = rs.whyNotResumable(run) == ""
	details.MergedSince = rs.mergedSince(ctx, details)
	return details, nil
}

// mergedSince asks git, since the merge may have been another run's, or the user's own.
func (rs *Records) mergedSince(ctx context.Context, run *RunDetails) bool {
	commits := run.Result.Commits
	if len(commits) == 0 || run.Status == StatusRunning || run.Merge == MergeMerged || run.Result.Branch == run.TargetBranch {
		return false
	}
	// A branch or a commit that has gone is no reason to withhold the record.
	has, _ := rs.project.Repo.Contains(ctx, git.BranchRef(run.TargetBranch), commits[len(commits)-1].SHA)
	return has
}

func recordOf(run *store.Run) RunRecord {
	return RunRecord{
		RunID: run.ID, Name: run.Name, Kind: RunKind(run.Kind), Status: Status(run.Status), Phase: event.Phase(run.Phase),
		Merge: MergeStatus(run.Merge), Discarded: run.Fate == store.Discarded,
		Agent: run.Agent, Sandbox: run.Sandbox, Strategy: Strategy(run.Strategy), SourceBranch: run.Source, TargetBranch: run.Target,
		StartedAt: run.StartedAt, EndedAt: run.EndedAt, IterationCount: run.Iteration, CommitCount: run.Commits, Usage: run.Usage,
	}
}

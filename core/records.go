package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// ErrNoRun is wrapped by the error for an id that no recorded run's begins with.
var ErrNoRun = errors.New("there is no such run")

// Records are the runs of one repository, whichever process they are in. Where a
// method takes an id, any prefix that only one run has will do. Resume, Discard and GC
// first call [Recover]; the others show a dead run as it was left.
type Records struct {
	project project.Project
	db      *store.Store
}

// OpenRecords opens the records of the repository that dir is in.
func OpenRecords(ctx context.Context, dir string) (*Records, error) {
	r := newRequest(toKeepWorktree, RunOptions{Dir: dir})
	if err := r.locate(ctx); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, r.project.Repo.StatePath())
	if err != nil {
		return nil, err
	}
	return &Records{project: r.project, db: db}, nil
}

// Close lets go of the records.
func (rs *Records) Close() error { return rs.db.Close() }

// request has the default options.
func (rs *Records) request() *request {
	r := newRequest(toKeepWorktree, RunOptions{})
	r.project = rs.project
	return r
}

// RunKind is the entry point that a run came from.
type RunKind string

// The kinds. The last two are the lives of a kept [Sandbox] and [Worktree].
const (
	RunKindRun         RunKind = "run"
	RunKindInteractive RunKind = "interactive"
	RunKindShell       RunKind = "shell"
	RunKindMerge       RunKind = "merge"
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
	// All adds the others.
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

// noticeDeath corrects the status of a run that no process has, and none has recovered.
func (rs *Records) noticeDeath(run *store.Run) error {
	if !run.EndedAt.IsZero() || rs.alive(run.ID) {
		return nil
	}
	now, err := rs.db.Run(run.ID) // It may have ended since it was read.
	if now != nil {
		*run = *now
	}
	if run.EndedAt.IsZero() && !rs.alive(run.ID) {
		run.Status = string(StatusInterrupted)
	}
	return err
}

func (rs *Records) alive(id string) bool { return lock.Held(runLock(rs.project.Repo, id)) }

func (rs *Records) find(id string) (*store.Run, error) {
	const shown = 5
	if id == "" {
		return nil, refusal.Errorf("%w: the id is empty; see `sandcastle ps --all`", ErrNoRun)
	}
	runs, err := rs.db.RunsByPrefix(strings.ToLower(id), shown)
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		if work, err := findWork(rs.project.Repo, id); err == nil {
			return nil, refusal.Errorf("%w: %s is a whole work, for `sandcastle report %[2]s`; `sandcastle ps --all` lists its runs", ErrNoRun, work.ID)
		}
		return nil, refusal.Errorf("%w as %.40q in this repository: see `sandcastle ps --all`", ErrNoRun, id)
	case len(runs) == 1:
		return runs[0], rs.noticeDeath(runs[0])
	}
	var ids []string
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return nil, refusal.Errorf("several runs begin with %s, such as %s: give more of the id", id, strings.Join(ids, ", "))
}

// recordedRun is a run's record with its details read.
type recordedRun struct {
	store.Run
	progress progress
	// result is nil until the run's end has been recorded.
	result *Result
}

func (rs *Records) load(id string) (*recordedRun, error) {
	run, err := rs.find(id)
	if err != nil {
		return nil, err
	}
	return loadRun(rs.db, run)
}

func loadRun(db *store.Store, run *store.Run) (*recordedRun, error) {
	loaded := &recordedRun{Run: *run}
	details, err := db.Details(run.ID)
	if err == nil && details.Progress != nil {
		err = loaded.progress.decode(details.Progress)
	}
	if err == nil && details.Result != nil && !run.EndedAt.IsZero() {
		err = json.Unmarshal(details.Result, &loaded.result)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the record of run %s: %w", run.ID, err)
	}
	return loaded, nil
}

// seize recovers the dead, and keeps other processes from an ended run until the lock is removed.
func (rs *Records) seize(ctx context.Context, id string, warn func(string)) (*recordedRun, *lock.Lock, error) {
	found, err := rs.find(id)
	if err != nil {
		return nil, nil, err
	}
	running := refusal.Errorf("run %s is running: wait for it, or use `sandcastle stop %[1]s`", found.ID)
	if found.Status == string(StatusRunning) {
		return nil, nil, running
	}
	recovered, recoverErr := recoverDead(ctx, rs.project, rs.db)
	held, err := holdRun(ctx, rs.project.Repo, found.ID)
	if errors.Is(err, lock.ErrHeld) {
		return nil, nil, running
	} else if err != nil {
		return nil, nil, err
	}
	run, err := rs.load(found.ID)
	if err == nil && run.result == nil {
		err = also(fmt.Errorf("the work of run %s could not be saved, and is still where it was", run.ID), recoverErr)
	}
	if err != nil {
		held.Remove()
		return nil, nil, err
	}
	for _, result := range recovered {
		for _, warning := range result.Warnings {
			warn(warning)
		}
	}
	if recoverErr != nil {
		warn(recoverErr.Error())
	}
	return run, held, nil
}

func shas(commits []Commit) []string {
	ids := make([]string, len(commits))
	for i, commit := range commits {
		ids[i] = commit.SHA
	}
	return ids
}

package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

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
	p, err := findProject(ctx, dir)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, p.Repo.StatePath())
	if err != nil {
		return nil, err
	}
	return &Records{project: p, db: db}, nil
}

// Close lets go of the records.
func (rs *Records) Close() error { return rs.db.Close() }

func (rs *Records) defaultRequest() *request {
	r := newRequest(toKeepWorktree, RunOptions{})
	r.project = rs.project
	return r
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
		if run, _ := rs.db.LastRunNamed(runName("task", id)); run != nil {
			return nil, refusal.Errorf("%w: %.40q is a task, whose last run is %s", ErrNoRun, id, run.ID)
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

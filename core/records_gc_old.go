package core

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/journal"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worklog"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// records forgets old runs, and takes those that need nobody off the list of open ones.
func (g *collector) records(ctx context.Context) error {
	open, err := g.db.Runs(store.Page{Open: true})
	if err != nil {
		return err
	}
	for _, run := range open {
		if run.EndedAt.IsZero() || g.dryRun || g.needed[run.WorktreeID] {
			continue
		}
		if loaded, err := loadRun(g.db, run); err == nil && (g.whyNotResumable(loaded) != "" || loaded.progress.Finished && MergeStatus(run.Merge) == MergeMerged) {
			if err := g.db.SetFate(run.ID, store.Settled); err != nil {
				return err
			}
		}
	}
	old, err := g.db.RunsEndedBefore(time.Now().Add(-g.age))
	if err != nil {
		return err
	}
	refs, err := g.project.Repo.Refs(ctx, savedRefs)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		g.needed[ownerOf(strings.TrimPrefix(ref.Name, savedRefs))] = true
	}
	for _, run := range old {
		if err == nil && !g.needed[run.WorktreeID] {
			err = cmp.Or(context.Cause(ctx), g.forget(run.ID))
		}
	}
	if entries, _ := os.ReadDir(g.project.Repo.StatePath("runs")); !g.dryRun {
		for _, entry := range entries {
			if held, err := lock.Try(runLock(g.project.Repo, ownerOf(entry.Name()))); err == nil {
				held.Remove()
			}
		}
	}
	return err
}

// forget deletes the row last, since that is how the files are found.
func (g *collector) forget(id string) error {
	repo := g.project.Repo
	held, err := lock.Try(runLock(repo, id))
	if errors.Is(err, lock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Remove()
	run, err := g.load(id)
	if err != nil || run.result == nil {
		return err
	}
	return g.remove(Leftover{Kind: LeftoverRecord, Name: id, RunID: id}, func() error {
		paths := []string{journal.Path(repo, id), g.project.Path(project.Logs, id+".log")}
		// In a copy of the repository, the path is the original's.
		if path := run.result.LogFilePath; filepath.Base(path) == id+".log" && slices.ContainsFunc(append(repo.LinkedDirs(), repo.Dir), func(dir string) bool {
			_, inside := files.Within(dir, path)
			return inside
		}) {
			paths = append(paths, path)
		}
		for _, path := range paths {
			if err := os.Remove(path); err != nil && !files.Absent(err) {
				return err
			}
		}
		if err := sessions.For(repo, run.Agent).RemoveDrafts(id); err != nil {
			return err
		}
		return g.db.ForgetRun(id)
	})
}

// works forgets the old ones, but for the latest, whose flags a retry inherits.
func (g *collector) works() error {
	records, err := worklog.List(g.project.Repo)
	errs := []error{err}
	for _, record := range records[min(1, len(records)):] {
		if changed, err := record.Changed(); err != nil || record.Alive() || time.Since(changed) < g.age {
			errs = append(errs, err)
			continue
		}
		errs = append(errs, g.remove(Leftover{Kind: LeftoverReport, Name: record.ID}, func() error {
			if err := os.Remove(g.project.Path(project.Logs, record.ID+".log")); err != nil && !files.Absent(err) {
				return err
			}
			return record.Remove()
		}))
	}
	return errors.Join(errs...)
}

package core

import (
	"context"
	"io"

	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/internal/change"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
)

// RunDiff is what a run has changed.
type RunDiff struct {
	RunID string `json:"runId"`
	// Base and Tip are the commits that the change is between, and empty if there is none.
	Base string `json:"base,omitempty"`
	Tip  string `json:"tip,omitempty"`
	// Uncommitted is set if the change goes beyond Tip, to the files in the run's worktree.
	Uncommitted bool `json:"uncommitted"`
	// Files is never nil.
	Files []diff.File `json:"files"`
}

// Diff describes what a run's commits change, together with the files in its worktree while
// it has one, and writes that to patch unless that is nil. It changes nothing, so the run may
// be going on. What is uncommitted in the user's own folder is left out.
func (rs *Records) Diff(ctx context.Context, id string, patch io.Writer) (*RunDiff, error) {
	run, err := rs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	found, commits := &RunDiff{RunID: run.RunID, Files: []diff.File{}}, shas(run.Result.Commits)
	describe := func(repo *git.Repo, head, files string) (err error) {
		if found.Base, found.Tip, found.Uncommitted = head, head, files != head; len(commits) > 0 {
			if dropped, err := repo.Lacks(ctx, head, commits); err != nil {
				return err
			} else if commits = except(commits, dropped); len(commits) > 0 {
				if found.Base, err = repo.Origin(ctx, append(commits, head)); err != nil {
					return err
				}
			}
		}
		changed, _, err := change.Read(ctx, repo, found.Base, files, change.Options{AllFiles: true})
		if err != nil {
			return err
		}
		if found.Files = changed.Files; patch == nil {
			return nil
		}
		return repo.WritePatch(ctx, found.Base, files, patch)
	}
	if peeked, err := rs.peek(ctx, run.RunID, describe); peeked || err != nil || len(commits) == 0 {
		return found, err
	}
	tip := commits[len(commits)-1]
	return found, describe(rs.project.Repo, tip, tip)
}

// peek looks into a run's worktree, unless that has gone or another run has had it since.
func (rs *Records) peek(ctx context.Context, id string, use func(repo *git.Repo, head, files string) error) (bool, error) {
	run, err := rs.find(id)
	if err != nil {
		return false, err
	}
	if last, err := rs.db.LastRunIn(run.WorktreeID); err != nil || last == nil || last.ID != id {
		return false, err
	}
	record, err := rs.db.Worktree(run.WorktreeID)
	if err != nil || record == nil {
		return false, err
	}
	return worktree.Peek(ctx, rs.project.Repo, record, use)
}

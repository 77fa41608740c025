package worktree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
)

// TemporaryBranches is what the names of temporary branches begin with. The id of their worktree follows.
const TemporaryBranches = "sandcastle/tmp/"

// Holds describes the work that would go with the worktree, after TakeStock. It is
// empty if the branches have it all.
func (w *Worktree) Holds(ctx context.Context) (string, error) {
	switch {
	case w.uncollected:
		return "work that could not be collected", nil
	case w.hoarding:
		return "what git cannot take in from the agent's repository", nil
	case w.InPlace() || !w.unfinished:
		return "", nil
	}
	if bare, err := w.hasBareMerge(ctx); err != nil || bare {
		return "", err
	}
	for _, p := range w.parts {
		if busy := p.private.Operation(); busy != "" {
			return "a " + busy + " that is half done", nil
		}
	}
	edits := 0
	for _, p := range w.parts {
		edits += len(p.edited)
	}
	if edits == 0 {
		return "work that is not on its branch", nil
	}
	return fmt.Sprintf("uncommitted changes (%d)", edits), nil
}

// hasBareMerge reports whether all that is uncommitted is a merge that nobody has touched.
func (w *Worktree) hasBareMerge(ctx context.Context) (bare bool, err error) {
	top, ours := w.parts[0], w.record.Repositories[0].Tip
	theirs := top.private.Merging()
	if theirs == "" || top.gone || slices.ContainsFunc(w.parts[1:], func(p *part) bool { return len(p.edited) > 0 || p.private.Operation() != "" }) {
		return false, nil
	}
	if known, err := top.repo.Resolve(ctx, theirs); err != nil || known == "" {
		return false, err
	}
	err = top.repo.Aside(func(repo *git.Repo) error {
		files, all, err := commitEdits(ctx, repo, ours, top.edited)
		if err == nil && all {
			bare, err = repo.IsBareMerge(ctx, files, ours, theirs)
		}
		return err
	})
	return bare, err
}

// commitEdits returns a commit on no branch, or head if there is no need, and whether it has all the edits.
func commitEdits(ctx context.Context, repo *git.Repo, head string, edits []git.Edit) (commit string, all bool, err error) {
	var paths []string
	for _, edit := range edits {
		if !strings.HasSuffix(edit.Path, "/") && !project.IsPrivate(edit.Path) && stampOf(filepath.Join(repo.Dir, edit.Path)).size <= maxSnapshotFile {
			paths = append(paths, edit.Path)
		}
	}
	if all = len(paths) == len(edits); len(paths) == 0 {
		return head, all, nil
	}
	commit, err = repo.CommitFiles(ctx, head, "What an agent left uncommitted", paths)
	return commit, all, err
}

// CommitEdits writes what TakeStock found uncommitted as commits that are on no
// branch, by the path of their repository in the worktree.
func (w *Worktree) CommitEdits(ctx context.Context) (map[string]string, error) {
	commits := map[string]string{}
	for position, p := range w.parts {
		if w.InPlace() || len(p.edited) == 0 {
			continue
		}
		_, head, err := p.repo.Head(ctx)
		if err != nil {
			return nil, err
		}
		commit, all, err := commitEdits(ctx, p.repo, head, p.edited)
		if err != nil {
			return nil, err
		}
		if !all {
			w.warn(fmt.Sprintf("repositories of the agent's own, a .sandcastle/.env and files above %d MiB cannot be had back", maxSnapshotFile>>20))
		}
		if commit != head {
			commits[w.record.Repositories[position].Path] = commit
		}
	}
	return commits, nil
}

// Remove removes an Unheld worktree whatever it holds, and leaves its branch.
func (w *Worktree) Remove(ctx context.Context) error {
	w.record.OwnsBranch = false
	return w.dispose(ctx)
}

// Peek calls use with a commit that has a worktree's files as they are now, and its
// last real one. Nothing is changed, so the worktree may be in use. It reports
// whether the worktree is there to be looked at.
func Peek(ctx context.Context, repo *git.Repo, record *store.Worktree, use func(repo *git.Repo, head, files string) error) (bool, error) {
	top := record.Repositories[0]
	if Strategy(record.Strategy) == Head || record.State == store.Disposable || top.CommonDir != repo.CommonDir || !isRealDir(record.Dir) {
		return false, nil
	}
	tree, err := git.Open(ctx, record.Dir, top.GitDir)
	if err != nil {
		return false, err
	}
	_, head, headErr := tree.Head(ctx)
	edits, err := tree.Edits(ctx)
	if err := errors.Join(headErr, err); err != nil {
		return false, err
	}
	return true, tree.Aside(func(tree *git.Repo) error {
		files, _, err := commitEdits(ctx, tree, head, edits)
		if err != nil {
			return err
		}
		return use(tree, head, files)
	})
}

package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// survey is what must be kept from an agent that works in the user's own folder.
type survey struct {
	covers []*pb.Mount
	// unseen are paths, in the part, that must stay out of the agent's commits.
	unseen []string
}

// survey looks over one part of the user's folder, and snapshots their work in it.
func (w *Worktree) survey(ctx context.Context, position int) (survey, error) {
	p, prefix := w.parts[position], w.record.Repositories[position].Path
	if position == 0 {
		if err := os.MkdirAll(filepath.Join(p.repo.Dir, project.Folder), 0o777); err != nil {
			return survey{}, err
		}
	}
	tracked, edits, err := p.repo.Inspect(ctx)
	if err != nil {
		return survey{}, err
	}
	var s survey
	if s.unseen, err = w.staged(edits); err != nil {
		return survey{}, err
	}
	if p.guarded, err = w.snapshot(ctx, p.repo, edits); err != nil {
		return survey{}, err
	}
	if err := w.addSubmodules(ctx, p.repo, prefix, tracked); err != nil {
		return survey{}, err
	}
	dirs := folders(tracked, edits)
	if position == 0 {
		w.usersEdits = len(edits)
		// These may be in folders that git ignores.
		for _, dir := range append(p.repo.LinkedDirs(), filepath.Dir(w.project.Path())) {
			if rel, ok := p.repo.TreePath(dir); ok && !slices.Contains(dirs, rel) {
				dirs = append(dirs, rel)
			}
		}
	}
	c := &covering{Worktree: w, survey: s, repo: p.repo, prefix: prefix}
	err = errors.Join(c.coverFolders(ctx, dirs, tracked, edits), c.coverGitFiles(ctx, tracked))
	return c.survey, err
}

func inProjectFolder(path string) bool {
	return slices.Contains(strings.Split(path, "/"), project.Folder)
}

// staged returns the paths that the user has staged.
func (w *Worktree) staged(edits []git.Edit) ([]string, error) {
	var paths []string
	for _, edit := range edits {
		if edit.Conflicted {
			return nil, refusal.Errorf("%s has a conflict: resolve it, or use --strategy merge-to-head to work beside it", edit.Path)
		}
		if edit.Staged {
			paths = append(paths, edit.Path)
		}
	}
	if len(paths) > 0 {
		w.warn(fmt.Sprintf("the files that you have staged (%d, such as %s) stay out of the agent's commits", len(paths), paths[0]))
	}
	return paths, nil
}

func (w *Worktree) addSubmodules(ctx context.Context, parent *git.Repo, prefix string, tracked []git.Entry) error {
	found, err := submodules(ctx, parent, tracked)
	for _, path := range slices.Sorted(maps.Keys(found)) {
		repo := found[path]
		w.record.Repositories = append(w.record.Repositories, store.Repository{Path: filepath.Join(prefix, path), CommonDir: repo.CommonDir, GitDir: repo.GitDir})
		w.addPart(repo)
	}
	return err
}

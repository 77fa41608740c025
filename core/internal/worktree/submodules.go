package worktree

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// fillSubmodules checks out each of tree's submodules from the copy that the user
// has in checkout, with no network. One that they have not set up stays empty.
func (w *Worktree) fillSubmodules(ctx context.Context, checkout, tree *git.Repo) error {
	if !files.Exists(filepath.Join(tree.Dir, ".gitmodules")) {
		return nil
	}
	// Going by the user's index too keeps a branch from naming some other
	// repository of theirs as its submodule.
	known, err := checkout.Tracked(ctx)
	if err != nil {
		return err
	}
	sources, err := submodules(ctx, checkout, known)
	if err != nil {
		return err
	}
	entries, err := tree.Tracked(ctx)
	for i := 0; err == nil && i < len(entries); i++ {
		if entry := entries[i]; entry.Submodule && sources[entry.Path] != nil {
			err = w.fillSubmodule(ctx, sources[entry.Path], filepath.Join(tree.Dir, entry.Path), entry.ID)
		}
	}
	return err
}

func (w *Worktree) fillSubmodule(ctx context.Context, source *git.Repo, dir, commit string) error {
	path, _ := files.Within(w.record.Dir, dir)
	if found, err := source.Resolve(ctx, commit); err != nil {
		return err
	} else if found == "" {
		w.warn(fmt.Sprintf("the submodule %s stays empty, as your copy lacks commit %.10s: run `git submodule update`", path, commit))
		return nil
	}
	if !isRealDir(dir) { // outside a sparse checkout
		return nil
	}
	position := len(w.record.Repositories)
	w.record.Repositories = append(w.record.Repositories, store.Repository{Path: path, CommonDir: source.CommonDir, Base: commit, Tip: commit})
	if err := w.store.Save(w.record); err != nil {
		return err
	}
	tree, err := source.AddWorktree(ctx, dir, commit)
	if err != nil {
		return err
	}
	w.record.Repositories[position].GitDir = tree.GitDir
	w.addPart(tree)
	return w.fillSubmodules(ctx, source, tree)
}

// submodules opens, by path, the submodules that the user has set up in a
// checkout of their own.
func submodules(ctx context.Context, checkout *git.Repo, index []git.Entry) (map[string]*git.Repo, error) {
	found := map[string]*git.Repo{}
	for _, entry := range index {
		dir := filepath.Join(checkout.Dir, entry.Path)
		if !entry.Submodule || !isRealDir(dir) || !files.Exists(filepath.Join(dir, ".git")) {
			continue
		}
		repo, err := git.Discover(ctx, dir)
		if err != nil {
			return nil, fmt.Errorf("the submodule %s: %w", entry.Path, err)
		}
		if repo.Dir == dir {
			found[entry.Path] = repo
		}
	}
	return found, nil
}

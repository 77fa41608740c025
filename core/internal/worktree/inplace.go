package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/files"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/refusal"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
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
	tracked, edits, err := inspect(ctx, p.repo)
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

	covered := map[string]bool{}
	dirs := folders(tracked, edits)
	if position == 0 {
		dirs = append(dirs, w.project.Dir) // It may be one that git ignores.
	}
	for _, dir := range dirs {
		for _, name := range []string{project.Folder, ".git"} {
			path := filepath.Join(dir, name)
			full := filepath.Join(p.repo.Dir, path)
			if covered[path] || !files.Exists(full) || inProjectFolder(dir) || !isRealDir(filepath.Dir(full)) || name == ".git" && w.hasPart(filepath.Join(prefix, dir)) {
				continue
			}
			covered[path] = true
			if s.unseen = append(s.unseen, path); name == ".git" && !hasEntries(tracked, dir) {
				s.unseen = append(s.unseen, dir)
			}
			cover, err := w.cover(ctx, filepath.Join(prefix, path))
			if err != nil {
				return survey{}, err
			}
			s.covers = append(s.covers, cover)
		}
	}
	gitFiles, err := w.coverGitFiles(ctx, p.repo, prefix)
	s.covers = append(s.covers, gitFiles...)
	return s, err
}

func inProjectFolder(path string) bool {
	return slices.Contains(strings.Split(path, "/"), project.Folder)
}

func hasEntries(tracked []git.Entry, dir string) bool {
	return slices.ContainsFunc(tracked, func(entry git.Entry) bool { return strings.HasPrefix(entry.Path, dir+"/") })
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

// cover hides a .sandcastle folder behind a copy without its private parts, and
// the .git of a nested repository behind nothing.
func (w *Worktree) cover(ctx context.Context, path string) (*pb.Mount, error) {
	full := filepath.Join(w.record.Dir, path)
	info, err := os.Lstat(full)
	if err != nil {
		return nil, err
	}
	if info.Mode()&os.ModeSymlink != 0 {
		return nil, refusal.Errorf("%s is a link, which cannot be kept from an agent in your folder: replace it, or use --strategy merge-to-head", full)
	}
	if filepath.Base(path) == ".git" {
		w.record.NestedRepos = append(w.record.NestedRepos, filepath.Dir(path))
	}
	switch {
	case !info.IsDir():
		return privategit.Mount(full, path, true), nil
	case filepath.Base(path) != project.Folder:
		return privategit.Mount(w.StatePath("empty"), path, true), os.MkdirAll(w.StatePath("empty"), 0o777)
	}
	copies := w.StatePath("covers")
	if err := os.MkdirAll(copies, 0o777); err != nil {
		return nil, err
	}
	// A copy, since a cover on .env alone is lost when an editor replaces that file.
	return privategit.Mount(filepath.Join(copies, path), path, true), files.Copy(ctx, w.record.Dir, copies, path, project.IsPrivate)
}

// coverGitFiles protects what the user's git obeys but keeps outside .git.
func (w *Worktree) coverGitFiles(ctx context.Context, repo *git.Repo, prefix string) ([]*pb.Mount, error) {
	var covers []*pb.Mount
	if path, inside := files.Within(w.record.Dir, repo.CommonDir); inside && !slices.Contains(strings.Split(path, "/"), ".git") {
		cover, err := w.cover(ctx, path)
		if err != nil {
			return nil, err
		}
		covers = append(covers, cover)
	}
	for _, path := range repo.ConfigInTree() {
		full := filepath.Join(repo.Dir, path)
		if resolved, err := filepath.EvalSymlinks(full); err != nil || resolved != full {
			return nil, refusal.Errorf("your git config includes %s, which an agent in your folder could create or replace: make it a plain file, or use --strategy merge-to-head", full)
		}
		covers = append(covers, privategit.Mount(full, filepath.Join(prefix, path), true))
	}
	return covers, nil
}

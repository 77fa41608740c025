package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// covering adds to the survey of one part the mounts that hide or freeze things in
// it. Its paths are relative to that part.
type covering struct {
	*Worktree
	survey survey
	repo   *git.Repo
	prefix string
}

// coverFolders covers each .sandcastle, and each repository of the user's that is
// not a submodule.
func (c *covering) coverFolders(ctx context.Context, dirs []string, tracked []git.Entry, edits []git.Edit) error {
	untracked := untrackedIn(edits)
	for _, dir := range dirs {
		full := filepath.Join(c.repo.Dir, dir)
		mark := gitMark(c.repo.Dir, dir, untracked)
		own, nested := files.Exists(filepath.Join(full, project.Folder)), mark != "" && !c.hasPart(filepath.Join(c.prefix, dir))
		if !own && !nested || inProjectFolder(dir) || !isRealDir(full) || dir != "." && c.hasPart(filepath.Join(c.prefix, dir)) {
			continue
		}
		if nested {
			c.record.NestedRepos = append(c.record.NestedRepos, filepath.Join(c.prefix, dir))
			// No snapshot has its files, and with its .git hidden `git clean` would take them.
			if !slices.ContainsFunc(tracked, func(entry git.Entry) bool { return strings.HasPrefix(entry.Path, dir+"/") }) {
				c.freeze(dir)
				c.survey.unseen = append(c.survey.unseen, dir)
			}
		}
		for name, present := range map[string]bool{project.Folder: own, ".git": nested && mark == ".git"} {
			if present {
				if err := c.hide(ctx, filepath.Join(dir, name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// coverGitFiles protects what the user's git obeys, or does not watch, outside .git.
func (c *covering) coverGitFiles(ctx context.Context, tracked []git.Entry) error {
	for _, entry := range tracked {
		// A repository planted in an empty submodule is obeyed at the very next `git status`.
		if dir := filepath.Join(c.repo.Dir, entry.Path); entry.Submodule && !c.hasPart(filepath.Join(c.prefix, entry.Path)) && isRealDir(dir) {
			c.freeze(entry.Path)
		}
		if entry.Assumed {
			c.survey.unseen = append(c.survey.unseen, entry.Path)
		}
	}
	// A change to hooks that git ignores would show nowhere.
	if hooks, ok := c.repo.HooksInTree(); ok && isRealDir(filepath.Join(c.repo.Dir, hooks)) && c.repo.Ignores(ctx, filepath.Join(hooks, "pre-commit")) {
		c.freeze(hooks)
	}
	for _, path := range c.repo.ConfigInTree() {
		full := filepath.Join(c.repo.Dir, path)
		if resolved, err := filepath.EvalSymlinks(full); err != nil || resolved != full {
			return refusal.Errorf("your git config includes %s, which an agent in your folder could create or replace: make it a plain file, or use --strategy merge-to-head", full)
		}
		c.freeze(path)
	}
	if path, inside := files.Within(c.repo.Dir, c.repo.CommonDir); inside && !slices.Contains(strings.Split(path, "/"), ".git") {
		return c.hide(ctx, path)
	}
	return nil
}

// freeze makes a path read-only.
func (c *covering) freeze(path string) { c.mount(filepath.Join(c.repo.Dir, path), path) }

func (c *covering) mount(host, path string) {
	target := filepath.Join(c.prefix, path)
	c.survey.covers = slices.DeleteFunc(c.survey.covers, func(m *pb.Mount) bool { return string(m.GetSandbox()) == target })
	c.survey.covers = append(c.survey.covers, privategit.Mount(host, target, true))
}

// hide puts a .sandcastle folder behind a copy without its private parts, and any
// other folder behind an empty one.
func (c *covering) hide(ctx context.Context, path string) error {
	full := filepath.Join(c.repo.Dir, path)
	c.survey.unseen = append(c.survey.unseen, path)
	switch info, err := os.Lstat(full); {
	case err != nil:
		return err
	case info.Mode()&os.ModeSymlink != 0:
		return refusal.Errorf("%s is a link, which cannot be kept from an agent in your folder: replace it, or use --strategy merge-to-head", full)
	case !info.IsDir():
		c.freeze(path)
		return nil
	case filepath.Base(path) != project.Folder:
		c.mount(c.StatePath("empty"), path)
		return os.MkdirAll(c.StatePath("empty"), 0o777)
	}
	// A copy, since a cover on .env alone is lost when an editor replaces that file.
	copies := c.StatePath("covers", c.prefix)
	c.mount(filepath.Join(copies, path), path)
	if err := os.MkdirAll(copies, 0o777); err != nil {
		return err
	}
	return files.Copy(ctx, c.repo.Dir, copies, path, project.IsPrivate)
}

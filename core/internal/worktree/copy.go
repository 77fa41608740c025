package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// copyPaths makes the paths relative to the root of the checkout. They are given
// relative to the project, or failing that to the root.
func copyPaths(p project.Project, paths []string) ([]string, error) {
	var resolved []string
	for _, path := range paths {
		full := path
		if !filepath.IsAbs(path) {
			full = filepath.Join(p.Repo.Dir, p.Dir, path)
			if atRoot := filepath.Join(p.Repo.Dir, path); !files.Exists(full) && files.Exists(atRoot) {
				full = atRoot
			}
		}
		rel, inTree := p.Repo.TreePath(full)
		if !inTree || rel == "." || path == "" || slices.Contains(strings.Split(rel, "/"), ".git") {
			return nil, refusal.Errorf("cannot copy %q: name a file or folder in the checkout, outside .git; a sandbox's mounts option reaches further", path)
		}
		resolved = append(resolved, rel)
	}
	return resolved, nil
}

// Copy brings the plan's paths from the user's checkout. A preserved worktree
// keeps what it has.
func (w *Worktree) Copy(ctx context.Context) error {
	checkout := w.project.Repo.Dir
	w.copied = w.plan.options.Copy
	for _, path := range w.copied {
		if !files.Exists(filepath.Join(checkout, path)) {
			w.warn(fmt.Sprintf("%s is not copied, as your checkout does not have it", path))
			continue
		}
		if w.reused && files.Exists(filepath.Join(w.record.Dir, path)) {
			continue
		}
		if err := files.Copy(ctx, checkout, w.record.Dir, path, func(name string) bool {
			return name != path && project.IsPrivate(name) || filepath.Base(name) == ".git" && w.hasPart(filepath.Dir(name))
		}); err != nil {
			return fmt.Errorf("copying %s: %w", path, err)
		}
	}
	return nil
}

// isCopy reports whether a file in the worktree is just as Copy left it.
func (w *Worktree) isCopy(path string) bool {
	if !slices.ContainsFunc(w.copied, func(root string) bool { _, in := files.Within(root, path); return in }) {
		return false
	}
	original, copied := filepath.Join(w.project.Repo.Dir, path), filepath.Join(w.record.Dir, path)
	if target, err := os.Readlink(copied); err == nil {
		originalTarget, _ := os.Readlink(original)
		return target == originalTarget
	}
	before, after := stampOf(original), stampOf(copied)
	return before.size == after.size && before.modified == after.modified
}

package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// lockWorktrees is held around all that changes the list of worktrees:
// git dies when it meets a record that is half written or half removed.
func (r *Repo) lockWorktrees(ctx context.Context) (*lock.Lock, error) {
	return lock.Wait(ctx, r.StatePath("worktrees.lock"))
}

// AddWorktree checks out a branch, or a commit with HEAD detached, in a new
// working tree at dir.
func (r *Repo) AddWorktree(ctx context.Context, dir, branchOrCommit string) (*Repo, error) {
	return r.addWorktree(ctx, dir, func() error {
		_, err := r.run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--", dir, branchOrCommit)
		return err
	})
}

func (r *Repo) addWorktree(ctx context.Context, dir string, record func() error) (*Repo, error) {
	held, err := r.lockWorktrees(ctx)
	if err != nil {
		return nil, err
	}
	err = record()
	held.Release()
	if err != nil {
		return nil, err
	}
	tree, err := r.Worktree(dir)
	if err != nil {
		return nil, err
	}
	// git-crypt looks for its keys in each working tree's own git directory.
	if keys := filepath.Join(r.GitDir, "git-crypt"); files.Exists(keys) {
		if err := os.Symlink(keys, filepath.Join(tree.GitDir, "git-crypt")); err != nil {
			return nil, err
		}
	}
	// The slow part, outside the lock.
	return tree, tree.CheckOut(ctx)
}

// CheckOut makes the index and the files match HEAD, whatever is in their way.
func (r *Repo) CheckOut(ctx context.Context) error { return r.Show(ctx, "HEAD") }

// Show is CheckOut for another commit than HEAD, which stays where it is.
func (r *Repo) Show(ctx context.Context, commit string) error {
	_, err := r.run(ctx, "read-tree", "-v", "--reset", "-u", commit)
	return err
}

// Worktree opens the linked working tree at dir, going by the repository's own
// records. The error wraps fs.ErrNotExist if it has none.
func (r *Repo) Worktree(dir string) (*Repo, error) {
	if usual := filepath.Join(r.CommonDir, "worktrees", filepath.Base(dir)); linkedDir(usual) == dir {
		return r.view(dir, usual), nil
	}
	for _, gitDir := range r.linkedGitDirs() {
		if linkedDir(gitDir) == dir {
			return r.view(dir, gitDir), nil
		}
	}
	return nil, fmt.Errorf("git knows no worktree at %s: %w", dir, fs.ErrNotExist)
}

// RemoveWorktree removes a linked working tree with all that is in it, or
// whatever is left of one. Git forgets it even if some files will not go.
func (r *Repo) RemoveWorktree(ctx context.Context, dir string) error {
	return errors.Join(files.RemoveAll(dir), r.forgetWorktree(ctx, dir))
}

func (r *Repo) forgetWorktree(ctx context.Context, dir string) error {
	held, err := r.lockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer held.Release()
	tree, err := r.Worktree(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err = os.RemoveAll(tree.GitDir)
	_ = os.Remove(filepath.Dir(tree.GitDir)) // Only if it was the last.
	return err
}

// Checkout is a working tree that has a branch in use.
type Checkout struct {
	*Repo
	// Busy names the operation that it is in the middle of, if any.
	Busy string
}

// CheckoutOf finds the working tree that has a branch checked out, or is
// rebasing or bisecting it. It returns nil if there is none.
func (r *Repo) CheckoutOf(ctx context.Context, branch string) (*Checkout, error) {
	gitDirs := append([]string{r.GitDir, r.CommonDir}, r.linkedGitDirs()...)
	for _, gitDir := range gitDirs {
		busy, uses, err := r.uses(ctx, gitDir, branch)
		if err != nil {
			return nil, err
		}
		if !uses {
			continue
		}
		if dir := r.dirOf(gitDir); dir != "" && files.Exists(dir) {
			return &Checkout{Repo: r.view(dir, gitDir), Busy: busy}, nil
		}
	}
	return nil, nil
}

// IsOn reports whether this working tree has a branch checked out, or is rebasing it.
func (r *Repo) IsOn(ctx context.Context, branch string) (bool, error) {
	_, uses, err := r.uses(ctx, r.GitDir, branch)
	return uses, err
}

func (r *Repo) uses(ctx context.Context, gitDir, branch string) (busy string, uses bool, err error) {
	head := firstLine(gitDir, "HEAD")
	if head == "ref: refs/heads/.invalid" { // The refs are in a reftable.
		ref, err := r.view(r.Dir, gitDir).run(ctx, "symbolic-ref", "--quiet", "HEAD")
		if err != nil && !Declined(err) {
			return "", false, err
		}
		head = "ref: " + ref
	}
	switch ref := BranchRef(branch); {
	case head == "ref: "+ref:
		return Operation(gitDir), true, nil
	case firstLine(gitDir, "rebase-merge/head-name") == ref, firstLine(gitDir, "rebase-apply/head-name") == ref:
		return "rebase", true, nil
	}
	return "bisect", firstLine(gitDir, "BISECT_START") == branch, nil
}

// dirOf returns the working tree of a git directory, or "" for a bare one.
func (r *Repo) dirOf(gitDir string) string {
	switch configured := r.Config.Get("core.worktree"); {
	case gitDir == r.GitDir:
		return r.Dir
	case gitDir != r.CommonDir:
		return linkedDir(gitDir)
	case configured != "":
		return relativeTo(gitDir, configured)
	case filepath.Base(gitDir) == ".git" && r.Config.Get("core.bare") != "true":
		return filepath.Dir(gitDir)
	}
	return ""
}

// LinkedDirs lists the repository's linked working trees.
func (r *Repo) LinkedDirs() []string {
	var dirs []string
	for _, gitDir := range r.linkedGitDirs() {
		dirs = append(dirs, linkedDir(gitDir))
	}
	return dirs
}

// Relink points a linked working tree and its git directory at each other. Unlike
// `git worktree repair` it follows neither's old pointer.
func Relink(dir, gitDir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(files.Create(root, ".git", []byte("gitdir: "+gitDir+"\n")),
		os.WriteFile(filepath.Join(gitDir, "gitdir"), []byte(filepath.Join(dir, ".git")+"\n"), 0o666))
}

// PointsHome reports whether dir's .git is a file that names one of this
// repository's own submodules or worktrees, whose config only the user writes.
func (r *Repo) PointsHome(dir string) bool {
	pointer, _ := files.ReadIn(dir, ".git", 8<<10)
	written, ok := strings.CutPrefix(strings.TrimSuffix(string(pointer), "\n"), "gitdir: ")
	gitDir := relativeTo(dir, written)
	info, statErr := os.Lstat(filepath.Join(dir, ".git"))
	resolved, err := filepath.EvalSymlinks(gitDir)
	rel, _ := files.Within(r.CommonDir, gitDir)
	return ok && written == filepath.Clean(written) && statErr == nil && info.Mode().IsRegular() && err == nil && resolved == gitDir &&
		(strings.HasPrefix(rel, "modules/") || strings.HasPrefix(rel, "worktrees/"))
}

func (r *Repo) view(dir, gitDir string) *Repo {
	other := *r
	other.Dir, other.GitDir = dir, gitDir
	return &other
}

func (r *Repo) linkedGitDirs() []string {
	parent := filepath.Join(r.CommonDir, "worktrees")
	entries, _ := os.ReadDir(parent) // There is none until the first is made.
	dirs := make([]string, len(entries))
	for i, entry := range entries {
		dirs[i] = filepath.Join(parent, entry.Name())
	}
	return dirs
}

func linkedDir(gitDir string) string {
	pointer := firstLine(gitDir, "gitdir")
	if pointer == "" {
		return ""
	}
	return filepath.Dir(relativeTo(gitDir, pointer))
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// firstLine reads one of git's one-line files, which is empty if absent.
func firstLine(gitDir, name string) string {
	data, _ := os.ReadFile(filepath.Join(gitDir, name))
	return strings.TrimSuffix(string(data), "\n")
}

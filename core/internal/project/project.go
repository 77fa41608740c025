// Package project finds the .sandcastle folder that applies to a run.
package project

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// The folder, and what is in it.
const (
	Folder    = ".sandcastle"
	EnvFile   = ".env"
	Worktrees = "worktrees"
	Logs      = "logs"
)

// Project is a repository and the place in it that has a .sandcastle folder, or
// will have.
type Project struct {
	Repo *git.Repo
	// Dir is that place, relative to the root of the working tree.
	Dir string
}

// Find returns the project with the nearest .sandcastle at or above dir, or
// failing that the one at the repository's root.
func Find(ctx context.Context, dir string) (Project, error) {
	repo, err := git.Discover(ctx, dir)
	if err != nil {
		return Project{}, err
	}
	p := Project{Repo: repo, Dir: "."}
	if rel, ok := files.Within(repo.Dir, Nearest(dir)); ok {
		p.Dir = rel
	}
	return p, realFolder(p.Path())
}

// Nearest returns the absolute path of the first folder, from dir upwards, that
// has a .sandcastle or a .git. It is empty if none has.
func Nearest(dir string) string { return files.Nearest(dir, Folder, ".git") }

// IsPrivate reports whether a path is one in a .sandcastle that no agent may see.
func IsPrivate(path string) bool {
	return filepath.Base(filepath.Dir(path)) == Folder && slices.Contains([]string{EnvFile, Worktrees, Logs}, filepath.Base(path))
}

// Path is the absolute path of the .sandcastle folder, or of something in it.
func (p Project) Path(names ...string) string {
	return filepath.Join(p.Repo.Dir, p.Rel(names...))
}

// Base is the absolute path of the place that has the .sandcastle folder.
func (p Project) Base() string { return filepath.Join(p.Repo.Dir, p.Dir) }

// Rel is Path relative to the root of the working tree.
func (p Project) Rel(names ...string) string {
	return filepath.Join(append([]string{p.Dir, Folder}, names...)...)
}

// OutOfReach reports whether no agent can have written the .sandcastle folder
// except through a commit: it is the one that a head run always covers, and the
// checkout is not itself an agent's worktree.
func (p Project) OutOfReach() bool {
	return p.Dir == "." && !strings.Contains(p.Repo.Dir, "/"+Folder+"/"+Worktrees+"/")
}

// Reserve makes a folder in .sandcastle whose content git never shows, and
// returns its path.
func (p Project) Reserve(name string) (string, error) {
	dir := p.Path(name)
	if err := realFolder(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	ignore, err := os.OpenFile(filepath.Join(dir, ".gitignore"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return dir, nil
	}
	if err != nil {
		return "", err
	}
	_, err = ignore.WriteString("*\n")
	return dir, errors.Join(err, ignore.Close())
}

// realFolder refuses a link, through which a repository could have the host
// write anywhere.
func realFolder(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		return refusal.Errorf("%s is a link or a file: make it a plain folder, or remove it", path)
	}
	return nil
}

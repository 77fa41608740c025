package privategit

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Unlock removes the locks of a git that was killed in a sandbox which has gone.
func (d *Dir) Unlock() error {
	root, err := os.OpenRoot(d.file(sharedName))
	if files.Absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(unlock(root, ".", 0), unlock(root, "refs", 16))
}

func unlock(root *os.Root, dir string, depth int) error {
	entries, _ := files.List(root, dir) // The agent's git says what else is wrong with it.
	var errs []error
	for _, entry := range entries {
		switch name := dir + "/" + entry.Name(); {
		case entry.IsDir() && depth > 0:
			errs = append(errs, unlock(root, name, depth-1))
		case entry.Type()&fs.ModeType == 0 && strings.HasSuffix(name, ".lock"):
			errs = append(errs, root.Remove(name))
		}
	}
	return errors.Join(errs...)
}

// Merging returns the commit that the agent's git is in the middle of merging, if any.
func (d *Dir) Merging() string {
	text, _ := files.ReadIn(d.file(sharedName), "MERGE_HEAD", 100)
	if commit := strings.TrimSpace(string(text)); git.IsID(commit) {
		return commit
	}
	return ""
}

// Seeded reports whether a worktree's state folder has a directory that may hold work.
func Seeded(stateDir string) bool {
	entries, _ := os.ReadDir(stateDir)
	for _, entry := range entries {
		if (&Dir{Folder: stateDir + "/" + entry.Name()}).Exists() {
			return true
		}
	}
	return false
}

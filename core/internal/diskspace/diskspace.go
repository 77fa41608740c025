// Package diskspace finds out whether there is room for a number of worktrees.
package diskspace

import (
	"context"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// reserve is for commits, logs and sandboxes' own files.
const reserve = 64 << 20

// Check refuses a repository whose disk has no room for that many copies of its checkout.
func Check(ctx context.Context, repo *git.Repo, worktrees int) error {
	tracked, err := repo.Tracked(ctx)
	if err != nil {
		return err
	}
	var size float64
	for _, entry := range tracked {
		if info, err := os.Lstat(filepath.Join(repo.Dir, entry.Path)); err == nil {
			size += float64(info.Size())
		}
	}
	if err := room(repo.Dir, reserve+size*float64(worktrees)); err != nil {
		return err
	}
	return room(repo.CommonDir, reserve)
}

func room(dir string, needed float64) error {
	var disk syscall.Statfs_t
	// Some file systems do not say.
	if syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return nil //nolint:nilerr // See above.
	}
	if free := float64(disk.Bavail) * float64(disk.Bsize); free < needed {
		return refusal.Errorf("the disk with %s has %.0f MiB free, and the work needs about %.0f: make room, as with `sandcastle gc`, or lower --jobs", dir, free/(1<<20), needed/(1<<20))
	}
	return nil
}

package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// staleAfter is a hundred times as long as git itself waits for a ref's lock.
const staleAfter = 10 * time.Second

// RefLock is the file that git has while it changes a ref.
func (r *Repo) RefLock(ref string) string { return filepath.Join(r.CommonDir, ref+".lock") }

// ClearStaleLocks removes those of the lock files that a killed git has left. It
// waits until each has either gone or grown too old to be anything else.
func ClearStaleLocks(ctx context.Context, paths ...string) error {
	var errs []error
	for _, path := range paths {
		seen, err := os.Lstat(path)
		for began, now := time.Now(), seen; err == nil && ctx.Err() == nil && os.SameFile(seen, now) && now.ModTime().Equal(seen.ModTime()); now, err = os.Lstat(path) {
			if max(time.Since(seen.ModTime()), time.Since(began)) > staleAfter {
				errs = append(errs, os.RemoveAll(path))
			} else {
				time.Sleep(20 * time.Millisecond)
			}
		}
	}
	return errors.Join(errs...)
}

// ClearStalePackedRefs does that for the lock without which no ref can be deleted.
func (r *Repo) ClearStalePackedRefs(ctx context.Context) error {
	packed := filepath.Join(r.CommonDir, "packed-refs")
	if info, err := os.Lstat(packed + ".new"); err == nil && info.Size() > 0 && time.Since(info.ModTime()) < staleAfter {
		return nil // Somebody is packing the refs.
	}
	return ClearStaleLocks(ctx, packed+".lock", packed+".new")
}

// ForgetHalfMade removes what a killed `git worktree add` for dir has left in the
// repository, which neither git nor RemoveWorktree can tell as being dir's.
func (r *Repo) ForgetHalfMade(ctx context.Context, dir string) error {
	gitDir := filepath.Join(r.CommonDir, "worktrees", filepath.Base(dir))
	if !files.Exists(gitDir) || linkedDir(gitDir) != "" {
		return nil
	}
	held, err := r.lockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer held.Release()
	err = os.RemoveAll(gitDir)
	_ = os.Remove(filepath.Dir(gitDir)) // Only if it was the last.
	return err
}

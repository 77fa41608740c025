package mergequeue

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// staleAfter is far longer than a live git keeps a ref locked while it moves no files.
const staleAfter = 10 * time.Second

// noteMove records the commit that the target is about to become, until done is
// called. Whoever next holds the lock on moves and finds the note knows that a move
// was cut off, and which of git's locks were ours.
func (l *landing) noteMove(candidate string, checkout *git.Checkout) (done func(), err error) {
	note := l.statePath("moving-1")
	if earlier, err := os.ReadFile(note); err == nil {
		if err := l.clearLocks(string(earlier), checkout); err != nil {
			return nil, err
		}
	}
	return func() { _ = os.Remove(note) }, os.WriteFile(note, []byte(candidate), 0o600)
}

// clearLocks waits for the git of a process that has died, which goes on without it,
// and removes the locks of one that was killed too.
func (l *landing) clearLocks(moved string, checkout *git.Checkout) error {
	locks, index := []string{filepath.Join(l.repo.CommonDir, l.ref+".lock")}, ""
	if checkout != nil {
		locks, index = append(locks, filepath.Join(checkout.GitDir, "HEAD.lock")), filepath.Join(checkout.GitDir, "index.lock")
	}
	deadline := time.Now().Add(staleAfter)
	for _, path := range locks {
		for ; isLockFor(path, moved); time.Sleep(20 * time.Millisecond) {
			if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()) < staleAfter && time.Now().Before(deadline) {
				continue
			}
			if files.Exists(index) { // The user's files are moving still, or are half moved.
				return stop(Blocked, "an earlier merge was cut off while it moved the files in "+checkout.Dir+
					": look at `git status` there, and once no git is running delete "+strings.Join(append(locks, index), ", "))
			}
			if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) && err != nil {
				return err
			}
		}
	}
	return nil
}

// isLockFor reports whether a ref's lock file is there, and has no other commit in it.
func isLockFor(path, commit string) bool {
	content, err := os.ReadFile(path)
	return err == nil && strings.HasPrefix(commit+"\n", string(content))
}

package provider

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/view"
)

const (
	// endLimit is how long Destroy waits for a sandbox's processes.
	endLimit = 30 * time.Second
	endPoll  = 5 * time.Millisecond
)

// state is a sandbox's folder on the host.
type state string

func (s state) home() string { return filepath.Join(string(s), "home") }
func (s state) tmp() string  { return filepath.Join(string(s), "tmp") }
func (s state) lock() string { return filepath.Join(string(s), "alive") }

// prepare makes the private folders, and returns the lock for the sandbox's first
// process to hold.
func (s state) prepare() (*os.File, error) {
	if err := errors.Join(os.MkdirAll(s.home(), 0o700), os.MkdirAll(s.tmp(), 0o700)); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(s.lock(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := tryLock(lock); err != nil {
		return nil, errors.Join(fmt.Errorf("another sandbox is using %s: %w", s, err), lock.Close())
	}
	return lock, nil
}

func tryLock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// markEnded records that no process is left.
func (s state) markEnded() error { return removeIfThere(s.lock()) }

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// awaitEnd returns when no process of the sandbox is left. It has nothing to
// kill: a sandbox dies with the plugin that made it, or with its recipe.
func (s state) awaitEnd(ctx context.Context) error {
	lock, err := os.OpenFile(s.lock(), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeout(ctx, endLimit)
	defer cancel()
	// The kernel frees the first process's lock a moment before it kills the others.
	for tryLock(lock) != nil || s.inhabited() {
		select {
		case <-time.After(endPoll):
		case <-ctx.Done():
			return fmt.Errorf("its processes are still running; stop the sandcastle that started it: %w", context.Cause(ctx))
		}
	}
	return s.markEnded()
}

// inhabited reports whether any process has this sandbox's home as its own.
func (s state) inhabited() bool {
	home, err := os.Stat(s.home())
	if err != nil {
		return false
	}
	processes, _ := os.ReadDir("/proc") // Without it, no sandbox was made.
	for _, process := range processes {
		if theirs, err := os.Stat("/proc/" + process.Name() + "/root" + view.Home); err == nil && os.SameFile(home, theirs) {
			return true
		}
	}
	return false
}

func (s state) removeFolders() error {
	if err := errors.Join(files.RemoveAll(s.home()), files.RemoveAll(s.tmp())); err != nil {
		return fmt.Errorf("removing the sandbox's private files: %w", err)
	}
	return nil
}

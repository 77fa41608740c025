package lock

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const pollTime = 10 * time.Millisecond

// Held reports whether a lock has a holder. It makes no file, and two that ask do
// not see each other; but a Try in the same instant fails.
func Held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB); err != nil {
		return errors.Is(err, unix.EWOULDBLOCK)
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // A child that is being started shares the open file.
	return false
}

// TryFor is Try, again and again for up to so long.
func TryFor(ctx context.Context, path string, patience time.Duration) (*Lock, error) {
	for end := time.Now().Add(patience); ; {
		if held, err := Try(path); !errors.Is(err, ErrHeld) || !time.Now().Before(end) {
			return held, err
		}
		select {
		case <-time.After(pollTime):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Knock leaves a mark on a lock's file for its holder. It is a hole, and so needs no
// room on the disk.
func Knock(path string) error { return os.Truncate(path, 1) }

// ClearKnock takes away a mark that was meant for an earlier holder.
func (l *Lock) ClearKnock() error {
	if !l.Knocked() {
		return nil
	}
	return os.Truncate(l.file.Path(), 0)
}

// Knocked reports whether the lock's file has that mark.
func (l *Lock) Knocked() bool {
	info, err := l.file.Stat()
	return err == nil && info.Size() > 0
}

// Bequest is a lock that child processes inherit, so that it is held until the
// last of them has ended, even if its taker dies first.
type Bequest struct{ File *os.File }

// Inherit takes a Bequest, once the children of an earlier taker have ended, or after
// patience in spite of them. No other process may be after the same one.
func Inherit(path string, patience time.Duration) (*Bequest, error) {
	for end := time.Now().Add(patience); ; time.Sleep(pollTime) {
		file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return &Bequest{file}, nil
		}
		if _ = file.Close(); !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, err
		}
		if time.Now().After(end) { // It is a daemon's, such as git's credential cache.
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
	}
}

// Remove gives the lock up, and deletes its file. It may be called twice.
func (b *Bequest) Remove() {
	if b.File.Close() == nil {
		_ = os.Remove(b.File.Name()) // An empty file left behind does no harm.
	}
}

// Package lock has file locks that hold across processes and goroutines. The
// kernel frees them when their holder dies, so they also tell who is alive.
package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrHeld is Try's answer when the lock has a holder.
var ErrHeld = errors.New("the lock is held")

// Lock is a held lock.
type Lock struct{ file *flock.Flock }

// Release frees the lock. It may be called twice.
func (l *Lock) Release() { _ = l.file.Unlock() }

// Remove frees the lock and deletes its file. It is not for a lock that others Wait for.
func (l *Lock) Remove() {
	if l.file.Locked() {
		_ = os.Remove(l.file.Path()) // An empty file left behind does no harm.
	}
	l.Release()
}

// Try takes a lock without waiting.
func Try(path string) (*Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for {
		file := flock.New(path)
		taken, err := file.TryLock()
		if err != nil {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
		if !taken {
			return nil, ErrHeld
		}
		// The last holder may have removed the file between our opening and locking it.
		locked, err := file.Stat()
		if err != nil {
			return nil, errors.Join(err, file.Unlock())
		}
		if named, err := os.Stat(path); err == nil && os.SameFile(locked, named) {
			return &Lock{file}, nil
		}
		_ = file.Unlock()
	}
}

// Wait takes a lock, queueing in the kernel instead of polling.
func Wait(ctx context.Context, path string) (*Lock, error) {
	if held, err := Try(path); !errors.Is(err, ErrHeld) {
		return held, err
	}
	held := &Lock{flock.New(path)}
	taken := make(chan error)
	go func() {
		select {
		case taken <- held.file.Lock():
		case <-ctx.Done():
			held.Release()
		}
	}()
	select {
	case err := <-taken:
		if err != nil {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
		return held, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

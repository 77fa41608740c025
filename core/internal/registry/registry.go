// Package registry records the user's detached sandboxes, which belong to no
// process and no repository. Each has a folder, and in it one file that is only
// ever replaced whole, so that a reader needs no lock.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

var (
	// ErrNotFound is wrapped by the error for a sandbox that has no record.
	ErrNotFound = errors.New("it is not recorded on this machine")
	// ErrDamaged is wrapped by the error for a record that no release can read.
	ErrDamaged = errors.New("is damaged")
	// ErrTaken is wrapped by the error for an id or a name that is in use.
	ErrTaken = errors.New("another sandbox has it")
)

// Add records a sandbox and makes its folders.
func Add(ctx context.Context, record Record) error {
	if record.CreatedAt.IsZero() {
		record.CreatedAt = time.Now()
	}
	return changing(ctx, record.ID, func(dir Folder) error {
		if files.Exists(dir.record()) {
			return fmt.Errorf("the id %s: %w", record.ID, ErrTaken)
		}
		if record.Name != "" {
			others, _ := List() // A record that cannot be read has no name to be found by.
			if slices.ContainsFunc(others, func(o Record) bool { return o.Name == record.Name && o.Scope == record.Scope }) {
				return fmt.Errorf("the name %q: %w", record.Name, ErrTaken)
			}
		}
		if err := errors.Join(os.MkdirAll(dir.State(), 0o700), os.MkdirAll(dir.Workspace(), 0o755)); err != nil {
			return err
		}
		return write(dir, record)
	})
}

// Update changes a record. It does not bring back one that has been removed.
func Update(ctx context.Context, id string, change func(*Record)) error {
	return changing(ctx, id, func(dir Folder) error {
		record, err := read(dir)
		if err != nil {
			return err
		}
		change(&record)
		return write(dir, record)
	})
}

// Remove deletes a sandbox's folders, and last its record. There need be none.
func Remove(ctx context.Context, id string) error {
	dir, err := FolderOf(id)
	if err != nil || !files.Exists(string(dir)) {
		return err
	}
	// These may be large, so others are not kept waiting for them.
	if err := errors.Join(files.RemoveAll(dir.Workspace()), files.RemoveAll(dir.State())); err != nil {
		return err
	}
	return changing(ctx, id, func(dir Folder) error { return os.RemoveAll(string(dir)) })
}

// Get returns the record with an id.
func Get(id string) (Record, error) {
	dir, err := FolderOf(id)
	if err != nil {
		return Record{}, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	return read(dir)
}

// List returns the records, oldest first. The error names any that cannot be
// read; the others are returned all the same.
func List() ([]Record, error) {
	root, err := root()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if files.Absent(err) {
		return nil, nil
	}
	var records []Record
	errs := []error{err}
	for _, entry := range entries {
		if !entry.IsDir() || !ValidID(entry.Name()) {
			continue
		}
		if record, err := read(Folder(filepath.Join(root, entry.Name()))); err == nil {
			records = append(records, record)
		} else if !errors.Is(err, ErrNotFound) {
			errs = append(errs, err)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return records, errors.Join(errs...)
}

// changing runs change while no other process changes a record.
func changing(ctx context.Context, id string, change func(Folder) error) error {
	dir, err := FolderOf(id)
	if err != nil {
		return err
	}
	held, err := lock.Wait(ctx, filepath.Join(filepath.Dir(string(dir)), ".lock"))
	if err != nil {
		return err
	}
	defer held.Release()
	return change(dir)
}

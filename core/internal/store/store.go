// Package store is a repository's database of runs and of what they have
// acquired. Any number of processes share it.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// The database's version is the number of migrations that it has had.
//
//go:embed migrations/*.sql
var migrations embed.FS

const fileName = "state.db"

// Store is an open database. Its methods take no context: each is a brief
// write or read, and recording what was done must outlive a cancellation.
type Store struct{ db *sql.DB }

// Exists reports whether there is a database in dir.
func Exists(dir string) bool { return files.Exists(filepath.Join(dir, fileName)) }

// Open opens the database in dir, making or upgrading it as needed.
func Open(ctx context.Context, dir string) (*Store, error) {
	// SQLite does not wait for its own locks while it sets up the write-ahead log.
	held, err := lock.Wait(ctx, filepath.Join(dir, "state.lock"))
	if err != nil {
		return nil, err
	}
	defer held.Release()

	path := filepath.Join(dir, fileName)
	source := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(60000)", "foreign_keys(1)", "journal_mode(WAL)", "synchronous(NORMAL)"},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Store{db}
	if err := s.migrate(); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	return s, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) migrate() error {
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var version int
	if err := s.db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > len(steps) {
		return fmt.Errorf("it has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", version, len(steps))
	}
	for i, step := range steps[version:] {
		script, err := migrations.ReadFile("migrations/" + step.Name())
		if err != nil {
			return err
		}
		if err := s.transact(func(tx *sql.Tx) error {
			_, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", script, version+i+1))
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) transact(do func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // SQLite may have done so already.
		return err
	}
	return tx.Commit()
}

// collect reads all the rows of a query.
func collect[T any](rows *sql.Rows, err error, scan func(*T) error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(&item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// blob is never nil, which would be stored as NULL.
func blob(text string) []byte { return append([]byte{}, text...) }

func packList(items []string) []byte {
	packed := []byte{}
	for _, item := range items {
		packed = append(append(packed, item...), 0)
	}
	return packed
}

func unpackList(packed string) []string {
	return strings.FieldsFunc(packed, func(r rune) bool { return r == 0 })
}

package store

import (
	"database/sql"
	"errors"
)

// State says what to do with a worktree whose holder has died.
type State string

const (
	// Disposable holds no work: remove it.
	Disposable State = "disposable"
	// Working may hold an agent's work: salvage that, and preserve it.
	Working State = "working"
	// Preserved has no holder, and waits for a person or a later run.
	Preserved State = "preserved"
)

// Worktree is the record of a worktree.
type Worktree struct {
	ID    string
	State State
	// Claim names what the worktree has to itself: a branch, or the user's folder.
	Claim string
	// Holder names the run that has it, for people.
	Holder   string
	Strategy string
	Dir      string
	// Branch is where the host keeps the agent's commits until they land.
	Branch string
	// OwnsBranch is set if Branch goes when the worktree is disposed of.
	OwnsBranch bool
	// Target is the host's branch, empty if detached, and Start its commit, when
	// the worktree was opened.
	Target, Start string
	Protected     []string
	// NestedRepos are the folders that had a .git before any agent came.
	NestedRepos []string
	// Repositories are the repository itself and then its submodules.
	Repositories []Repository
}

// Repository is the top of a worktree, or a submodule in it.
type Repository struct {
	// Path is relative to the worktree.
	Path string
	// GitDir is empty until the working tree has been made.
	CommonDir, GitDir string
	// Branch is the one that the agent is on, empty if detached.
	Branch string
	// Base is the commit that the agent began from, and Tip the last one collected.
	Base, Tip string
}

// HeldError is Claim's answer when another worktree has the claim.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string { return "held by " + e.Holder }

// Claim is Save for a worktree that is about to be used. It fails with a
// HeldError if one with the same claim is in use.
func (s *Store) Claim(w *Worktree) error {
	return s.transact(func(tx *sql.Tx) error {
		var holder string
		err := tx.QueryRow(`SELECT holder FROM worktrees WHERE claim = ? AND state <> 'preserved'`, blob(w.Claim)).Scan(&holder)
		if errors.Is(err, sql.ErrNoRows) {
			return save(tx, w)
		}
		if err != nil {
			return err
		}
		return &HeldError{holder}
	})
}

// Save writes a worktree's record.
func (s *Store) Save(w *Worktree) error {
	return s.transact(func(tx *sql.Tx) error { return save(tx, w) })
}

func save(tx *sql.Tx, w *Worktree) error {
	if _, err := tx.Exec(`DELETE FROM worktrees WHERE id = ?`, w.ID); err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO worktrees (`+worktreeColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		w.ID, w.State, blob(w.Claim), w.Holder, w.Strategy, blob(w.Dir), blob(w.Branch), w.OwnsBranch,
		blob(w.Target), w.Start, packList(w.Protected), packList(w.NestedRepos)); err != nil {
		return err
	}
	for position, r := range w.Repositories {
		if _, err := tx.Exec(`INSERT INTO repositories (worktree_id, position, `+repositoryColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			w.ID, position, blob(r.Path), blob(r.CommonDir), blob(r.GitDir), blob(r.Branch), r.Base, r.Tip); err != nil {
			return err
		}
	}
	return nil
}

const (
	worktreeColumns   = `id, state, claim, holder, strategy, dir, branch, owns_branch, target, start, protected, nested_repos`
	repositoryColumns = `path, common_dir, git_dir, branch, base, tip`
)

// Forget deletes a worktree's record.
func (s *Store) Forget(id string) error {
	_, err := s.db.Exec(`DELETE FROM worktrees WHERE id = ?`, id)
	return err
}

// InUse lists the ids of the worktrees that have a holder, alive or dead.
func (s *Store) InUse() ([]string, error) {
	rows, err := s.db.Query(`SELECT id FROM worktrees WHERE state <> 'preserved'
		UNION SELECT worktree_id FROM runs WHERE ended_at IS NULL`)
	return collect(rows, err, func(id *string) error { return rows.Scan(id) })
}

// Unheld lists the ids of the preserved worktrees, and of those that have gone and
// left a sandbox behind.
func (s *Store) Unheld() ([]string, error) {
	rows, err := s.db.Query(`SELECT id FROM worktrees WHERE state = 'preserved'
		UNION SELECT worktree_id FROM sandboxes WHERE worktree_id NOT IN (SELECT id FROM worktrees)`)
	return collect(rows, err, func(id *string) error { return rows.Scan(id) })
}

// Worktree returns a record by its id, or nil.
func (s *Store) Worktree(id string) (*Worktree, error) {
	return s.worktree(s.db.QueryRow(`SELECT `+worktreeColumns+` FROM worktrees WHERE id = ?`, id))
}

// Claimant returns the worktree that has a claim, or else the last one that was
// preserved with it, or nil.
func (s *Store) Claimant(claim string) (*Worktree, error) {
	return s.worktree(s.db.QueryRow(`SELECT `+worktreeColumns+` FROM worktrees WHERE claim = ?
		ORDER BY state = 'preserved', rowid DESC`, blob(claim)))
}

func (s *Store) worktree(row *sql.Row) (*Worktree, error) {
	var w Worktree
	var protected, nested string
	err := row.Scan(&w.ID, &w.State, &w.Claim, &w.Holder, &w.Strategy, &w.Dir, &w.Branch, &w.OwnsBranch, &w.Target, &w.Start, &protected, &nested)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	w.Protected, w.NestedRepos = unpackList(protected), unpackList(nested)
	rows, err := s.db.Query(`SELECT `+repositoryColumns+` FROM repositories WHERE worktree_id = ? ORDER BY position`, w.ID)
	w.Repositories, err = collect(rows, err, func(r *Repository) error {
		return rows.Scan(&r.Path, &r.CommonDir, &r.GitDir, &r.Branch, &r.Base, &r.Tip)
	})
	return &w, err
}

package store

import "time"

// Sandbox is the record of a sandbox that may exist.
type Sandbox struct {
	ID, WorktreeID, Provider string
	// Options is JSON, and Handle is empty until the provider has given one.
	Options, Handle []byte
}

// SaveSandbox writes a sandbox's record.
func (s *Store) SaveSandbox(b Sandbox) error {
	_, err := s.db.Exec(`REPLACE INTO sandboxes (id, worktree_id, provider, options, handle) VALUES (?, ?, ?, ?, ?)`,
		b.ID, b.WorktreeID, b.Provider, b.Options, b.Handle)
	return err
}

// ForgetSandbox deletes the record of a sandbox that was destroyed.
func (s *Store) ForgetSandbox(id string) error {
	_, err := s.db.Exec(`DELETE FROM sandboxes WHERE id = ?`, id)
	return err
}

// Sandboxes lists the sandboxes of a worktree.
func (s *Store) Sandboxes(worktreeID string) ([]Sandbox, error) {
	rows, err := s.db.Query(`SELECT id, worktree_id, provider, options, handle FROM sandboxes WHERE worktree_id = ?`, worktreeID)
	return collect(rows, err, func(b *Sandbox) error { return rows.Scan(&b.ID, &b.WorktreeID, &b.Provider, &b.Options, &b.Handle) })
}

// DisownSandboxes deletes the records of all a worktree's sandboxes.
func (s *Store) DisownSandboxes(worktreeID string) error {
	_, err := s.db.Exec(`DELETE FROM sandboxes WHERE worktree_id = ?`, worktreeID)
	return err
}

// DoubtSandbox notes a sandbox that may yet appear, though it has been destroyed.
func (s *Store) DoubtSandbox(b Sandbox) error {
	_, err := s.db.Exec(`REPLACE INTO unsure_sandboxes (id, provider, options, since) VALUES (?, ?, ?, ?)`, b.ID, b.Provider, b.Options, time.Now().UnixMilli())
	return err
}

// UnsureSandboxes lists those.
func (s *Store) UnsureSandboxes() ([]Sandbox, error) {
	rows, err := s.db.Query(`SELECT id, provider, options FROM unsure_sandboxes`)
	return collect(rows, err, func(b *Sandbox) error { return rows.Scan(&b.ID, &b.Provider, &b.Options) })
}

// EndDoubt deletes that note, if it was made before a time.
func (s *Store) EndDoubt(id string, before time.Time) error {
	_, err := s.db.Exec(`DELETE FROM unsure_sandboxes WHERE id = ? AND since < ?`, id, before.UnixMilli())
	return err
}

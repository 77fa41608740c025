package store

import "time"

// StartRun records that a run has begun in a worktree.
func (s *Store) StartRun(id, name, worktreeID string) error {
	_, err := s.db.Exec(`INSERT INTO runs (id, name, worktree_id, status, started_at) VALUES (?, ?, ?, 'running', ?)`,
		id, name, worktreeID, time.Now().UnixMilli())
	return err
}

// EndRun records a run's status and its result, as JSON.
func (s *Store) EndRun(id, status string, result []byte) error {
	_, err := s.db.Exec(`UPDATE runs SET status = ?, result = ?, ended_at = ? WHERE id = ?`, status, result, time.Now().UnixMilli(), id)
	return err
}

// UnfinishedRuns lists the ids of a worktree's runs that have not ended.
func (s *Store) UnfinishedRuns(worktreeID string) ([]string, error) {
	rows, err := s.db.Query(`SELECT id FROM runs WHERE worktree_id = ? AND ended_at IS NULL`, worktreeID)
	return collect(rows, err, func(id *string) error { return rows.Scan(id) })
}

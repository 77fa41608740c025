package store

import (
	"database/sql"
	"errors"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

// Run is the record of a run.
type Run struct {
	ID, Name, WorktreeID, Kind, Status string
	Agent, Sandbox, Strategy           string
	Source, Target                     string
	// EndedAt is zero until the run's end has been recorded.
	StartedAt, EndedAt time.Time
	Standing
	Merge string
	Fate  Fate
}

// Standing is how far a run has come.
type Standing struct {
	Phase              string
	Iteration, Commits int
	Usage              event.Usage
}

// Fate is what has become of a run's work since its end. It is empty at first.
type Fate string

const (
	// Settled work has been taken up by another run, or has come to need nobody.
	Settled Fate = "settled"
	// Discarded work has been dropped.
	Discarded Fate = "discarded"
)

// Details are the parts of a run's record that are JSON. Each may be empty.
type Details struct{ Progress, Result []byte }

// ErrChanged is RestartRun's answer if the record is no longer the one that was read.
var ErrChanged = errors.New("another process has resumed or discarded it meanwhile")

// StartRun records that a run has begun. Its options may be nil.
func (s *Store) StartRun(r Run, progress, options []byte) error {
	return s.transact(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`INSERT INTO runs (id, name, worktree_id, kind, status, agent, sandbox, strategy, source, target, started_at, progress)
			VALUES (?, ?, ?, ?, 'running', ?, ?, ?, ?, ?, ?, ?)`,
			r.ID, r.Name, r.WorktreeID, r.Kind, r.Agent, r.Sandbox, r.Strategy, blob(r.Source), blob(r.Target), time.Now().UnixMilli(), progress); err != nil {
			return err
		}
		return begun(tx, r, options)
	})
}

// RestartRun records that a run which ended at r.EndedAt goes on.
func (s *Store) RestartRun(r Run, progress, options []byte) error {
	return s.transact(func(tx *sql.Tx) error {
		done, err := tx.Exec(`UPDATE runs SET name = ?, worktree_id = ?, status = 'running', agent = ?, sandbox = ?, ended_at = NULL,
			phase = '', merge_status = '', fate = '', result = NULL, progress = ? WHERE id = ? AND ended_at = ? AND fate <> 'discarded'`,
			r.Name, r.WorktreeID, r.Agent, r.Sandbox, progress, r.ID, r.EndedAt.UnixMilli())
		if err != nil {
			return err
		}
		if n, err := done.RowsAffected(); err != nil || n == 0 {
			return errors.Join(err, ErrChanged)
		}
		return begun(tx, r, options)
	})
}

func begun(tx *sql.Tx, r Run, options []byte) error {
	_, err := tx.Exec(`UPDATE runs SET fate = 'settled' WHERE id IN (SELECT id FROM runs WHERE `+isOpen+`)
		AND status = 'interrupted' AND strategy = 'branch' AND source = ?`, blob(r.Source))
	if err == nil && options != nil {
		_, err = tx.Exec(`REPLACE INTO run_options (run_id, options) VALUES (?, ?)`, r.ID, options)
	}
	return err
}

const setStanding = `phase = ?, iteration = ?, commits = ?, input_tokens = ?, output_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ?, cost = ?`

// SaveStanding records how far a run has come.
func (s *Store) SaveStanding(id string, at Standing) error {
	u := at.Usage
	_, err := s.db.Exec(`UPDATE runs SET `+setStanding+` WHERE id = ?`,
		at.Phase, at.Iteration, at.Commits, u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.CostUSD, id)
	return err
}

// SaveProgress replaces a run's Details.Progress.
func (s *Store) SaveProgress(id string, progress []byte) error {
	_, err := s.db.Exec(`UPDATE runs SET progress = ? WHERE id = ?`, progress, id)
	return err
}

// EndRun records a run's Status, Merge and Standing, and its result.
func (s *Store) EndRun(r Run, result []byte, keepOptions bool) error {
	return s.transact(func(tx *sql.Tx) error {
		u := r.Usage
		_, err := tx.Exec(`UPDATE runs SET `+setStanding+`, status = ?, merge_status = ?, result = ?, ended_at = ? WHERE id = ?`,
			r.Phase, r.Iteration, r.Commits, u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.CostUSD,
			r.Status, r.Merge, result, time.Now().UnixMilli(), r.ID)
		if err == nil && !keepOptions {
			_, err = tx.Exec(`DELETE FROM run_options WHERE run_id = ?`, r.ID)
		}
		return err
	})
}

// SetFate records what has become of an ended run's work.
func (s *Store) SetFate(id string, fate Fate) error {
	return s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE runs SET fate = ? WHERE id = ? AND ended_at IS NOT NULL`, fate, id)
		if err == nil && fate == Discarded {
			_, err = tx.Exec(`DELETE FROM run_options WHERE run_id = ?`, id)
		}
		return err
	})
}

// ForgetRun deletes an ended run's record.
func (s *Store) ForgetRun(id string) error {
	_, err := s.db.Exec(`DELETE FROM runs WHERE id = ? AND ended_at IS NOT NULL`, id)
	return err
}

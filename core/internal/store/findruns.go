package store

import (
	"cmp"
	"database/sql"
	"errors"
	"time"
)

const (
	selectRuns = `SELECT id, name, worktree_id, kind, status, agent, sandbox, strategy, source, target, started_at, ended_at,
		phase, iteration, commits, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost, merge_status, fate FROM runs `
	// isOpen is spelled as in the index open_runs.
	isOpen = `status IN ('running', 'interrupted') AND fate = ''`
)

func runsOf(rows *sql.Rows, err error) ([]*Run, error) {
	var r Run
	var started int64
	var ended sql.NullInt64
	var cost sql.NullFloat64
	u := &r.Usage
	scan := func() error {
		return rows.Scan(&r.ID, &r.Name, &r.WorktreeID, &r.Kind, &r.Status, &r.Agent, &r.Sandbox, &r.Strategy, &r.Source, &r.Target, &started, &ended,
			&r.Phase, &r.Iteration, &r.Commits, &u.InputTokens, &u.OutputTokens, &u.CacheReadTokens, &u.CacheWriteTokens, &cost, &r.Merge, (*string)(&r.Fate))
	}
	return collect(rows, err, func(item **Run) error {
		err := scan()
		run := new(r)
		if run.StartedAt = time.UnixMilli(started); ended.Valid {
			run.EndedAt = time.UnixMilli(ended.Int64)
		}
		if cost.Valid {
			run.Usage.CostUSD = new(cost.Float64)
		}
		*item = run
		return err
	})
}

// Page chooses among the runs.
type Page struct {
	// Open leaves only those that have not ended, and the interrupted ones that have no Fate.
	Open bool
	// Before, unless empty, is the id of a run that began after them all.
	Before string
	// Limit is 0 for no limit.
	Limit int
}

// Runs lists the newest runs first.
func (s *Store) Runs(page Page) ([]*Run, error) {
	where := `WHERE `
	if page.Open {
		where = `INDEXED BY open_runs WHERE ` + isOpen + ` AND `
	}
	return runsOf(s.db.Query(selectRuns+where+`rowid < coalesce((SELECT rowid FROM runs WHERE id = ?), 1 << 62) ORDER BY rowid DESC LIMIT ?`,
		page.Before, cmp.Or(page.Limit, -1)))
}

// RunsByPrefix lists up to limit of the runs whose ids begin so.
func (s *Store) RunsByPrefix(prefix string, limit int) ([]*Run, error) {
	return runsOf(s.db.Query(selectRuns+`WHERE id >= ? AND id < ? ORDER BY rowid DESC LIMIT ?`, prefix, prefix+"~", limit))
}

// RunsEndedBefore lists the runs that had ended by then.
func (s *Store) RunsEndedBefore(then time.Time) ([]*Run, error) {
	return runsOf(s.db.Query(selectRuns+`WHERE ended_at <= ?`, then.UnixMilli()))
}

// UnfinishedRuns lists a worktree's runs that have not ended.
func (s *Store) UnfinishedRuns(worktreeID string) ([]*Run, error) {
	return runsOf(s.db.Query(selectRuns+`WHERE worktree_id = ? AND ended_at IS NULL`, worktreeID))
}

// Run returns a run by its id, or nil.
func (s *Store) Run(id string) (*Run, error) {
	return first(runsOf(s.db.Query(selectRuns+`WHERE id = ?`, id)))
}

// LastRunIn returns the run that was last in a worktree, or nil.
func (s *Store) LastRunIn(worktreeID string) (*Run, error) {
	return first(runsOf(s.db.Query(selectRuns+`WHERE worktree_id = ? ORDER BY ended_at IS NULL DESC, ended_at DESC, rowid DESC LIMIT 1`, worktreeID)))
}

// LastRunNamed returns the newest run that has a name, or nil.
func (s *Store) LastRunNamed(name string) (*Run, error) {
	return first(runsOf(s.db.Query(selectRuns+`WHERE name = ? ORDER BY rowid DESC LIMIT 1`, name)))
}

// LaterRunOn returns the last run that has named a branch as its own since another began, or nil.
func (s *Store) LaterRunOn(branch, runID string) (*Run, error) {
	return first(runsOf(s.db.Query(selectRuns+`WHERE rowid > (SELECT rowid FROM runs WHERE id = ?) AND strategy = 'branch' AND source = ?
		ORDER BY rowid DESC LIMIT 1`, runID, blob(branch))))
}

func first(runs []*Run, err error) (*Run, error) {
	if len(runs) == 0 {
		return nil, err
	}
	return runs[0], nil
}

// Details reads the rest of a run's record.
func (s *Store) Details(id string) (d Details, err error) {
	err = s.db.QueryRow(`SELECT progress, result FROM runs WHERE id = ?`, id).Scan(&d.Progress, &d.Result)
	return d, orNone(err)
}

// Options returns a run's options, or nil if they are not kept.
func (s *Store) Options(id string) ([]byte, error) {
	var options []byte
	err := s.db.QueryRow(`SELECT options FROM run_options WHERE run_id = ?`, id).Scan(&options)
	return options, orNone(err)
}

// HasOptions reports whether they are.
func (s *Store) HasOptions(id string) (has bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM run_options WHERE run_id = ?)`, id).Scan(&has)
	return has, err
}

func orNone(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

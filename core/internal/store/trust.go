package store

import "database/sql"

// Trusted lists the powers that the user has granted to a project's files.
func (s *Store) Trusted(project string) ([]string, error) {
	rows, err := s.db.Query(`SELECT power FROM trust WHERE project = ?`, blob(project))
	return collect(rows, err, func(power *string) error { return rows.Scan(power) })
}

// Trust adds to them.
func (s *Store) Trust(project string, powers []string) error {
	return s.transact(func(tx *sql.Tx) error {
		for _, power := range powers {
			if _, err := tx.Exec(`REPLACE INTO trust (project, power) VALUES (?, ?)`, blob(project), blob(power)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Distrust takes them all back.
func (s *Store) Distrust(project string) error {
	_, err := s.db.Exec(`DELETE FROM trust WHERE project = ?`, blob(project))
	return err
}

package worktree

import (
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// relocate mends a record, which may be nil, whose repository has been moved or
// copied since it was written: its paths would lead to the old place. It returns
// nil for one that is the original's business alone.
func relocate(repo *git.Repo, db *store.Store, record *store.Worktree) (*store.Worktree, error) {
	if record == nil || record.Repositories[0].CommonDir == repo.CommonDir {
		return record, nil
	}
	from, to := record.Repositories[0].CommonDir, repo.CommonDir
	copied := store.Exists(filepath.Join(from, filepath.Base(repo.StatePath())))
	if filepath.Base(from) == ".git" && filepath.Base(to) == ".git" {
		from, to = filepath.Dir(from), filepath.Dir(to)
	}
	moved := func(path *string) bool {
		rel, inside := files.Within(from, *path)
		if inside {
			*path = filepath.Join(to, rel)
		}
		return inside
	}
	if copied {
		// The sandboxes may be alive, and are the original's.
		if err := db.DisownSandboxes(record.ID); err != nil {
			return nil, err
		}
	}
	if !moved(&record.Dir) && copied {
		return nil, db.Forget(record.ID)
	}
	for i := range record.Repositories {
		r := &record.Repositories[i]
		moved(&r.CommonDir)
		moved(&r.GitDir)
		if dir := filepath.Join(record.Dir, r.Path); Strategy(record.Strategy) != Head && isRealDir(dir) && files.Exists(r.GitDir) {
			if err := git.Relink(dir, r.GitDir); err != nil {
				return nil, err
			}
		}
	}
	record.Repositories[0].CommonDir = repo.CommonDir
	return record, db.Save(record)
}

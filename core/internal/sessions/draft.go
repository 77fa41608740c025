package sessions

import (
	"io"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

func (s Store) drafts(runID string) string { return filepath.Join(s.dir, "~drafts", runID) }

// DraftPath is the file of a session as it was while a run's agent was still at work in it.
func (s Store) DraftPath(id, runID string) string {
	return filepath.Join(s.drafts(runID), files.Slug(id))
}

// SaveDraft is Save for that file.
func (s Store) SaveDraft(id, runID string, write func(io.Writer) error) error {
	return replace(s.DraftPath(id, runID), write)
}

// RemoveDrafts removes all of a run's.
func (s Store) RemoveDrafts(runID string) error {
	if !files.Exists(s.drafts(runID)) {
		return nil
	}
	return os.RemoveAll(s.drafts(runID))
}

package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// Fingerprint changes whenever a commit is collected, or a file is written that git
// does not ignore. The sandbox may still be running.
func (w *Worktree) Fingerprint(ctx context.Context) (string, error) {
	sum := sha256.New()
	fmt.Fprintln(sum, w.commits, w.saved)
	for position, p := range w.parts {
		if p.gone {
			continue
		}
		edits, err := p.repo.Edits(ctx)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(sum, w.record.Repositories[position].Tip)
		for _, edit := range edits {
			if !inProjectFolder(edit.Path) {
				fmt.Fprintf(sum, "%q %v\n", edit.Path, stampOf(filepath.Join(p.repo.Dir, edit.Path)))
			}
		}
	}
	return string(sum.Sum(nil)), nil
}

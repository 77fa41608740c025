package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

// maxSnapshotFile keeps a stray disk image out of the object database.
const maxSnapshotFile = 256 << 20

// snapshot is the user's uncommitted work from before an agent came to their folder.
type snapshot struct{ stamps map[string]stamp }

type stamp struct {
	size, modified int64
	mode           fs.FileMode
}

func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

func (w *Worktree) snapshotRef() string { return "refs/sandcastle/snapshots/" + w.record.ID }

// snapshot saves the edits under a ref. It returns nil if there are none.
func (w *Worktree) snapshot(ctx context.Context, repo *git.Repo, edits []git.Edit) (*snapshot, error) {
	stamps := map[string]stamp{}
	for _, edit := range edits {
		// The agent cannot write these, and can read what goes into a snapshot.
		if strings.HasSuffix(edit.Path, "/") || inProjectFolder(edit.Path) {
			continue
		}
		switch s := stampOf(filepath.Join(repo.Dir, edit.Path)); {
		case s.size > maxSnapshotFile:
			w.warn(fmt.Sprintf("%s is above %d MiB, so the snapshot of your uncommitted work leaves it out", edit.Path, maxSnapshotFile>>20))
		default:
			stamps[edit.Path] = s
		}
	}
	if len(stamps) == 0 {
		return nil, nil
	}
	commit, err := repo.Snapshot(ctx, "HEAD", slices.Sorted(maps.Keys(stamps)))
	if err == nil {
		err = repo.UpdateRefs(ctx, "snapshot", git.RefUpdate{Name: w.snapshotRef(), To: commit})
	}
	if err != nil {
		return nil, fmt.Errorf("saving your uncommitted work: %w", err)
	}
	return &snapshot{stamps}, nil
}

// releaseSnapshot drops a part's snapshot if all the files in it are as they
// were, and otherwise says where it is.
func (w *Worktree) releaseSnapshot(ctx context.Context, p *part) error {
	if p.guarded == nil {
		return nil
	}
	intact := len(p.guarded.stamps) > 0
	for path, before := range p.guarded.stamps {
		intact = intact && stampOf(filepath.Join(p.repo.Dir, path)) == before
	}
	if intact {
		return p.repo.UpdateRefs(ctx, "drop the snapshot", git.RefUpdate{Name: w.snapshotRef()})
	}
	w.saved = append(w.saved, w.snapshotRef())
	w.warn(fmt.Sprintf("files that you had not committed may have been changed; to have them back as they were, run `git stash apply %s` in %s", w.snapshotRef(), p.repo.Dir))
	return nil
}

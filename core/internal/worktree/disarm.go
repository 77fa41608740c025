package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/files"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

func inspect(ctx context.Context, repo *git.Repo) (tracked []git.Entry, edits []git.Edit, err error) {
	var both errgroup.Group
	both.Go(func() (err error) { tracked, err = repo.Tracked(ctx); return err })
	both.Go(func() (err error) { edits, err = repo.Edits(ctx); return err })
	err = both.Wait()
	return tracked, edits, err
}

// folders lists every folder of a working tree that git does not ignore, the
// top included, parents first.
func folders(tracked []git.Entry, edits []git.Edit) []string {
	found := map[string]bool{".": true}
	add := func(path string, isDir bool) {
		if !isDir {
			path = filepath.Dir(path)
		}
		for path = filepath.Clean(path); !found[path]; path = filepath.Dir(path) {
			found[path] = true
		}
	}
	for _, entry := range tracked {
		add(entry.Path, entry.Submodule)
	}
	for _, edit := range edits {
		add(edit.Path, strings.HasSuffix(edit.Path, "/"))
	}
	return slices.Sorted(maps.Keys(found))
}

// disarm renames each .git that the agent has left in one of a part's folders.
// The user's own git would obey the config in it, and run what that names. No
// sandbox may be running.
func (w *Worktree) disarm(position int, dirs []string) error {
	for _, dir := range dirs {
		path := filepath.Join(w.record.Repositories[position].Path, dir)
		full := filepath.Join(w.record.Dir, path)
		planted := filepath.Join(full, ".git")
		if !files.Exists(planted) || w.hasPart(path) || slices.Contains(w.record.NestedRepos, path) || !isRealDir(full) ||
			w.InPlace() && inProjectFolder(path) {
			continue
		}
		renamed := planted + "-disarmed"
		for n := 2; files.Exists(renamed); n++ {
			renamed = fmt.Sprintf("%s-disarmed-%d", planted, n)
		}
		if stampOf(full).mode.Perm()&0o200 == 0 {
			_ = os.Chmod(full, 0o755) // If this fails, so does the rename.
		}
		if err := os.Rename(planted, renamed); err != nil {
			return fmt.Errorf("the agent left a git repository whose config git would obey; remove it before you run git there: %w", err)
		}
		w.unfinished = true
		w.warn(fmt.Sprintf("a git repository appeared in %s, and git would obey its config, so its .git is now %s; rename it back if you trust it", full, filepath.Base(renamed)))
	}
	return nil
}

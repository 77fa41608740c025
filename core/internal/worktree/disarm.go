package worktree

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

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

// gitMark returns the name of what makes git take a folder for a repository: a
// .git, or the HEAD of a bare one that is not committed. It is empty if nothing does.
func gitMark(top, dir string, untracked func(path string) bool) string {
	has := func(name string) bool { return files.Exists(filepath.Join(top, dir, name)) }
	switch {
	case has(".git"):
		return ".git"
	case untracked(filepath.Join(dir, "HEAD")) && (has("refs") && has("objects") || has("commondir")):
		return "HEAD"
	}
	return ""
}

func untrackedIn(edits []git.Edit) func(string) bool {
	untracked := map[string]bool{}
	for _, edit := range edits {
		untracked[edit.Path] = edit.Untracked
	}
	return func(path string) bool { return untracked[path] }
}

// disarm renames what makes a repository of any folder in a part, where the agent
// may have made one. The user's own git would obey the config there, and run what
// that names. A sandbox that still runs can undo this, but not lead it elsewhere.
func (w *Worktree) disarm(position int, tracked []git.Entry, edits []git.Edit) error {
	repo, untracked := w.parts[position].repo, untrackedIn(edits)
	root, err := os.OpenRoot(repo.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, dir := range folders(tracked, edits) {
		path, full := filepath.Join(w.record.Repositories[position].Path, dir), filepath.Join(repo.Dir, dir)
		mark := gitMark(repo.Dir, dir, untracked)
		if mark == "" || w.hasPart(path) || !isRealDir(full) || w.InPlace() && (slices.Contains(w.record.NestedRepos, path) || inProjectFolder(path) || repo.PointsHome(full)) {
			continue
		}
		renamed := mark + "-disarmed"
		for n := 2; files.Exists(filepath.Join(full, renamed)); n++ {
			renamed = fmt.Sprintf("%s-disarmed-%d", mark, n)
		}
		if stampOf(full).mode.Perm()&0o200 == 0 {
			_ = root.Chmod(dir, 0o755) // If this fails, so does the rename.
		}
		if err := root.Rename(filepath.Join(dir, mark), filepath.Join(dir, renamed)); err != nil {
			return fmt.Errorf("the agent left a git repository whose config git would obey; remove it before you run git there: %w", err)
		}
		w.unfinished = true
		w.warn(fmt.Sprintf("a git repository appeared in %s, and git would obey its config, so its %s is now %s; rename it back if it is yours or you trust it", full, mark, renamed))
	}
	return nil
}

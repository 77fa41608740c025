package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Entry is a path in the index.
type Entry struct {
	Path, ID  string
	Submodule bool
	// Assumed is set if the user has told git to take the file for unchanged.
	Assumed bool
}

// Tracked lists the index.
func (r *Repo) Tracked(ctx context.Context) ([]Entry, error) {
	out, err := r.run(ctx, "ls-files", "--stage", "-v", "-z")
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, record := range records(out) {
		mode, rest, _ := strings.Cut(record[2:], " ")
		id, rest, _ := strings.Cut(rest, " ")
		_, path, _ := strings.Cut(rest, "\t")
		entries = append(entries, Entry{Path: path, ID: id, Submodule: mode == submoduleMode, Assumed: record[0] >= 'a'})
	}
	return entries, nil
}

// Tracks reports whether the index has a path.
func (r *Repo) Tracks(ctx context.Context, path string) (bool, error) {
	out, err := r.run(ctx, "ls-files", "--", ":(literal,icase)"+path)
	return out != "", err
}

// Ignores reports whether git ignores a path, or cannot tell.
func (r *Repo) Ignores(ctx context.Context, path string) bool {
	_, err := r.run(ctx, "check-ignore", "--quiet", "--", "./"+path)
	return !exitedWith(err, 1)
}

// Edit is a path that is not as it is in HEAD. A repository nested in the
// working tree is one Edit, whose path ends in a slash.
type Edit struct {
	Path                          string
	Staged, Untracked, Conflicted bool
}

// Edits lists what is uncommitted. It does not look into submodules, where git
// would obey their config.
func (r *Repo) Edits(ctx context.Context) ([]Edit, error) {
	out, err := r.run(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	var edits []Edit
	for _, record := range records(out) {
		code := record[:2]
		edits = append(edits, Edit{
			Path: record[3:], Untracked: code == "??", Staged: code[0] != ' ' && code != "??" || code == " A",
			Conflicted: strings.Contains(code, "U") || code == "AA" || code == "DD",
		})
	}
	return edits, nil
}

// CheckedOut sorts the files that git knows of into those that any git would make
// from HEAD, and the others: edited, deleted, or passed through a filter.
func (r *Repo) CheckedOut(ctx context.Context) (plain, others []string, err error) {
	tracked, edits, err := r.Inspect(ctx)
	differs := map[string]bool{}
	for _, edit := range edits {
		differs[edit.Path] = differs[edit.Path] || !edit.Untracked
	}
	for _, entry := range tracked {
		if !entry.Submodule {
			plain = append(plain, entry.Path)
		}
	}
	if filters := r.Config.Names("filter"); err == nil && len(filters) > 0 {
		var filtered []string
		filtered, err = r.filteredBy(ctx, filters, plain)
		for _, path := range filtered {
			differs[path] = true
		}
	}
	for path, other := range differs {
		if other {
			others = append(others, path)
		}
	}
	return slices.DeleteFunc(plain, func(path string) bool { return differs[path] }), others, err
}

// Inspect is Tracked and Edits at once.
func (r *Repo) Inspect(ctx context.Context) (tracked []Entry, edits []Edit, err error) {
	var both errgroup.Group
	both.Go(func() (err error) { tracked, err = r.Tracked(ctx); return err })
	both.Go(func() (err error) { edits, err = r.Edits(ctx); return err })
	err = both.Wait()
	return tracked, edits, err
}

// ResetIndex makes the index match a commit, and touches no file.
func (r *Repo) ResetIndex(ctx context.Context, commit string) error {
	return r.onIndex(ctx, call{args: []string{"read-tree", "-i", "--reset", commit}})
}

// CopyIndex writes the index as it is to another file.
func (r *Repo) CopyIndex(to string) error {
	from := filepath.Join(r.GitDir, "index")
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, data, 0o666)
	}
	if err != nil {
		return err
	}
	// Git compares this time with each file's, to catch edits made in the same instant.
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

// ExportIndex writes an index that matches commit, and that still knows which
// files are unchanged. Whoever uses it is blind to changes in the frozen paths.
func (r *Repo) ExportIndex(ctx context.Context, to, commit string, frozen func(path string) bool) error {
	if err := r.CopyIndex(to); err != nil {
		return err
	}
	exported := r.usingIndex(to)
	if err := exported.ResetIndex(ctx, commit); err != nil || frozen == nil {
		return err
	}
	entries, err := exported.Tracked(ctx)
	var paths []string
	for _, entry := range entries {
		if frozen(entry.Path) {
			paths = append(paths, entry.Path)
		}
	}
	if len(paths) > 0 {
		_, err = exported.do(ctx, call{args: []string{"update-index", "--skip-worktree", "-z", "--stdin"}, stdin: terminated(paths, "\x00")})
	}
	return err
}

func (r *Repo) usingIndex(file string) *Repo {
	other := *r
	other.env = slices.Concat(r.env, []string{"GIT_INDEX_FILE=" + file})
	return &other
}

func (r *Repo) withScratchIndex(use func(*Repo) error) error {
	dir, err := os.MkdirTemp("", "sandcastle-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "index")
	if err := r.CopyIndex(file); err != nil {
		return err
	}
	return use(r.usingIndex(file))
}

package git

import (
	"context"
	"io"
	"slices"
	"strings"
)

// diffTree runs none of the user's diff programs.
var diffTree = []string{"diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"}

// WritePatch writes the difference between two commits, for `git apply`.
func (r *Repo) WritePatch(ctx context.Context, from, to string, out io.Writer) error {
	_, err := r.do(ctx, call{args: slices.Concat(diffTree, []string{"--patch", "--find-renames", from, to}), stdout: out})
	return err
}

// IsBareMerge reports whether a commit's files are just what merging two others
// makes by itself, conflict markers and all.
func (r *Repo) IsBareMerge(ctx context.Context, commit, ours, theirs string) (bool, error) {
	out, err := r.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	if err != nil && !exitedWith(err, 1) || len(records(out)) == 0 {
		return false, err
	}
	// Only the markers' labels differ.
	var differs written
	_, err = r.do(ctx, call{args: slices.Concat(diffTree, []string{"--patch", "-I", `^(<{7}|>{7}|\|{7}) `, records(out)[0], commit}), stdout: &differs})
	return err == nil && !bool(differs), err
}

type written bool

func (w *written) Write(data []byte) (int, error) {
	*w = *w || len(data) > 0
	return len(data), nil
}

// WriteChanges writes what differs between two commits: git's raw records, each part
// ended by a NUL, then an empty record, and then the patches in the same order. It runs
// none of the user's diff programs.
func (r *Repo) WriteChanges(ctx context.Context, from, to string, out io.Writer) error {
	_, err := r.do(ctx, call{stdout: out, args: slices.Concat(diffTree, []string{"-z", "--raw", "--patch", "--find-renames", "--end-of-options", from, to, "--"})})
	return err
}

// Excerpt returns the start of the diff between two commits, which names all its files
// first, and whether that is all of it.
func (r *Repo) Excerpt(ctx context.Context, from, to string, limit int) (diff string, whole bool, err error) {
	start := &head{room: limit}
	_, err = r.do(ctx, call{args: []string{"diff-tree", "-r", "--patch", "--stat=200", "--find-renames", "--no-ext-diff", "--no-textconv", from, to}, stdout: start})
	return start.text.String(), start.room >= 0, err
}

// head keeps what it has room for.
type head struct {
	text strings.Builder
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.text.Write(p[:min(len(p), max(h.room, 0))])
	h.room -= len(p)
	return len(p), nil
}

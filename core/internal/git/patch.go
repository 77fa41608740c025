package git

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
)

// Aside calls use with a view of the repository whose new objects are thrown away.
func (r *Repo) Aside(use func(*Repo) error) error {
	dir, err := os.MkdirTemp("", "sandcastle-objects-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	view := *r
	objects := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(r.CommonDir + "/objects")
	view.env = slices.Concat(r.env, []string{"GIT_OBJECT_DIRECTORY=" + dir, `GIT_ALTERNATE_OBJECT_DIRECTORIES="` + objects + `"`})
	return use(&view)
}

// CommitFiles writes a commit on top of head that has the paths as they are in the
// working tree. It changes no ref and no index, and conflicts there do not hinder it.
func (r *Repo) CommitFiles(ctx context.Context, head, message string, paths []string) (commit string, err error) {
	err = r.withScratchIndex(func(scratch *Repo) error {
		if err := scratch.ResetIndex(ctx, head); err != nil {
			return err
		}
		if _, err := scratch.do(ctx, call{
			args:  []string{"update-index", "--verbose", "--add", "--remove", "--replace", "-z", "--stdin"},
			stdin: terminated(paths, "\x00"),
		}); err != nil {
			return err
		}
		commit, err = scratch.commitIndex(ctx, message, head)
		return err
	})
	return commit, err
}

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

// Origin returns the commit that some commits, oldest first, were made on top of. If they
// have taken in later ones from elsewhere, it is the latest of those.
func (r *Repo) Origin(ctx context.Context, commits []string) (string, error) {
	out, err := r.do(ctx, call{args: []string{"rev-list", "--reverse", "--topo-order", "--parents", "--stdin"}, stdin: lines(commits[len(commits)-1], "^"+commits[0]+"^@")})
	if err != nil {
		return "", err
	}
	after := map[string]bool{}
	for _, commit := range commits {
		after[commit] = true
	}
	var edge []string
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		if after[ids[0]] = slices.ContainsFunc(ids, func(id string) bool { return after[id] }); after[ids[0]] {
			edge = append(edge, slices.DeleteFunc(ids[1:], func(id string) bool { return after[id] })...)
		}
	}
	if len(edge) == 0 {
		return r.run(ctx, "hash-object", "-t", "tree", os.DevNull)
	}
	return edge[len(edge)-1], nil
}

// Lacks returns those of the commits that tip does not lead to, which are all if it is empty.
func (r *Repo) Lacks(ctx context.Context, tip string, commits []string) ([]string, error) {
	if tip == "" || len(commits) == 0 {
		return commits, nil
	}
	out, err := r.do(ctx, call{args: []string{"cat-file", "--batch-check=%(objectname) %(objecttype)"}, stdin: lines(commits...)})
	if err != nil {
		return nil, err
	}
	has := map[string]bool{}
	var present []string
	for line := range strings.Lines(out) {
		if id, kind, _ := strings.Cut(strings.TrimSpace(line), " "); kind == "commit" {
			has[id], present = true, append(present, id)
		}
	}
	beyond, err := r.Commits(ctx, Range{Tips: append(present, tip), Known: []string{tip}})
	for _, commit := range beyond {
		has[commit] = false
	}
	return slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return has[commit] }), err
}

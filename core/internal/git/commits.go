package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Range is the commits that Tips lead to and Known do not.
type Range struct{ Tips, Known []string }

func (r Range) revisions() []string {
	revisions := slices.Clone(r.Tips)
	for _, known := range r.Known {
		revisions = append(revisions, "^"+known)
	}
	return revisions
}

// Commits lists a range, parents before their children.
func (r *Repo) Commits(ctx context.Context, commits Range) ([]string, error) {
	history, err := r.Walk(ctx, commits)
	return history.Commits, err
}

// History is a range's commits, parents first, and the known ones that they grow from.
type History struct{ Commits, Roots []string }

// Walk reads a range's History.
func (r *Repo) Walk(ctx context.Context, commits Range) (History, error) { return r.walk(ctx, commits) }

func (r *Repo) walk(ctx context.Context, commits Range, options ...string) (history History, err error) {
	out, err := r.do(ctx, call{
		args:  append([]string{"rev-list", "--reverse", "--topo-order", "--boundary", "--stdin"}, options...),
		stdin: lines(commits.revisions()...),
	})
	for line := range strings.SplitSeq(out, "\n") {
		switch id, known := strings.CutPrefix(line, "-"); {
		case !IsID(id): // Any other object has a name after its id.
		case known:
			history.Roots = append(history.Roots, id)
		default:
			history.Commits = append(history.Commits, id)
		}
	}
	if err == nil && len(commits.Tips) == 1 && IsID(commits.Tips[0]) {
		r.memory.noteRoots(commits.Tips[0], history.Roots)
	}
	return history, err
}

// Contains reports whether commit is tip or one of its ancestors.
func (r *Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if tip == commit || r.memory.contains(tip, commit) {
		return true, nil
	}
	_, err := r.run(ctx, "merge-base", "--is-ancestor", commit, tip)
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// MergeBases lists the last commits that two have in common. If one contains the
// other, that other is all.
func (r *Repo) MergeBases(ctx context.Context, one, other string) ([]string, error) {
	if one == other || r.memory.contains(other, one) {
		return []string{one}, nil
	}
	out, err := r.run(ctx, "merge-base", "--all", one, other)
	if exitedWith(err, 1) {
		return nil, nil
	}
	return strings.Fields(out), err
}

// Commit writes an unsigned commit. Signing could prompt, with nobody there.
func (r *Repo) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return r.do(ctx, call{args: args, stdin: lines(message)})
}

// Gather returns one commit that leads to all the given ones, so that a single
// ref can keep them from git's garbage collection.
func (r *Repo) Gather(ctx context.Context, commits []string, unixTime int64) (string, error) {
	commits = slices.Compact(slices.Sorted(slices.Values(commits)))
	if len(commits) == 1 {
		return commits[0], nil
	}
	tree, err := r.run(ctx, "mktree")
	if err != nil {
		return "", err
	}
	// Written by hand, since there may be more parents than fit a command line.
	text := []string{"tree " + tree}
	for _, commit := range commits {
		text = append(text, "parent "+commit)
	}
	stamp := fmt.Sprintf("Sandcastle <sandcastle@localhost> %d +0000", unixTime)
	text = append(text, "author "+stamp, "committer "+stamp, "", "Keep what a sandbox borrows, while it lasts")
	return r.do(ctx, call{args: []string{"hash-object", "-t", "commit", "-w", "--stdin"}, stdin: lines(text...)})
}

// Diff is what a commit changes: against Base, or else against its one parent.
type Diff struct{ Commit, Base string }

// Change is a path that a Diff touches.
type Change struct {
	Path string
	// Added is set if the path did not exist before.
	Added bool
	// WasSubmodule and Submodule say whether it is one, before and afterwards.
	WasSubmodule, Submodule bool
}

const submoduleMode = "160000"

// Between lists what differs between two commits, which are given by their ids.
func (r *Repo) Between(ctx context.Context, base, commit string) ([]Change, error) {
	diff := Diff{Commit: commit, Base: base}
	if changes, known := r.memory.changesOf(diff); known {
		return changes, nil
	}
	changes, err := r.Changes(ctx, []Diff{diff})
	if err == nil {
		r.memory.noteChanges(diff, changes)
	}
	return changes, err
}

// Changes lists what the diffs touch, among the pathspecs if there are any.
func (r *Repo) Changes(ctx context.Context, diffs []Diff, pathspecs ...string) ([]Change, error) {
	var input []string
	for _, diff := range diffs {
		input = append(input, strings.TrimSpace(diff.Commit+" "+diff.Base))
	}
	var changes []Change
	// Given a base, git takes it for that commit's parent from then on, so those go last.
	slices.SortStableFunc(input, func(a, b string) int { return len(a) - len(b) })
	out, err := r.do(ctx, call{
		args:  append([]string{"diff-tree", "--stdin", "-r", "-z", "--root", "--raw", "--no-renames", "--no-commit-id", "--ignore-submodules=none", "--"}, pathspecs...),
		stdin: lines(input...),
	})
	if err != nil {
		return nil, err
	}
	for record := range slices.Chunk(records(out), 2) {
		before, after := record[0][1:7], record[0][8:14]
		changes = append(changes, Change{Path: record[1], Added: before == "000000", WasSubmodule: before == submoduleMode, Submodule: after == submoduleMode})
	}
	return changes, nil
}

// Paths returns the changes' paths, sorted, each once.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Has returns those of the paths that a commit has.
func (r *Repo) Has(ctx context.Context, commit string, paths ...string) ([]string, error) {
	out, err := r.do(ctx, call{args: append([]string{"ls-tree", "--name-only", "-z", commit, "--"}, paths...), env: []string{"GIT_LITERAL_PATHSPECS=1"}})
	return records(out), err
}

package git

import (
	"context"
	"slices"
	"strings"
)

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

package git

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Merged is the result of merging two commits in the object database.
type Merged struct {
	// Tree is set if the merge is clean.
	Tree string
	// Conflicts are the paths at fault if it is not.
	Conflicts []string
	// NeedsDriver is set if one of the user's merge drivers might have settled them.
	NeedsDriver bool
}

// Merge merges two commits without touching a working tree or an index.
func (r *Repo) Merge(ctx context.Context, ours, theirs string) (Merged, error) {
	var stderr strings.Builder
	out, err := r.do(ctx, call{
		args:   []string{"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "--allow-unrelated-histories", ours, theirs},
		stderr: &stderr,
	})
	fields := records(out)
	switch {
	case exitedWith(err, 1) && len(fields) > 0:
		return Merged{Conflicts: fields[1:], NeedsDriver: strings.Contains(stderr.String(), neededDriver)}, nil
	case err != nil:
		return Merged{}, err
	}
	return Merged{Tree: fields[0]}, nil
}

// InTheWayError is git declining to overwrite the user's work.
type InTheWayError struct {
	// Paths are the files at stake, if git named any.
	Paths []string
	// Reason is in git's words.
	Reason string
}

func (e *InTheWayError) Error() string { return e.Reason }

func inTheWay(err error) error {
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		return err
	}
	blocked := &InTheWayError{Reason: exit.stderr}
	for line := range strings.SplitSeq(exit.stderr, "\n") {
		if path, ok := strings.CutPrefix(line, "\t"); ok {
			blocked.Paths = append(blocked.Paths, path)
		}
	}
	return blocked
}

// FastForward moves the checked-out branch and its files on to commit. It fails
// with an InTheWayError rather than overwrite an edit, or an untracked or
// ignored file.
func (r *Repo) FastForward(ctx context.Context, branch, commit string) error {
	return inTheWay(r.onIndex(ctx, call{
		args: []string{"merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-stat", commit},
		env:  append(configEnv(r.env, []Setting{{Key: "branch." + branch + ".mergeOptions"}}), "GIT_REFLOG_ACTION=sandcastle"),
	}))
}

// ForeignFiltered returns the paths that differ between two commits and that,
// in the second, go through one of the ForeignFilters.
func (r *Repo) ForeignFiltered(ctx context.Context, from, to string) ([]string, error) {
	foreign := r.ForeignFilters()
	if len(foreign) == 0 {
		return nil, nil
	}
	changes, err := r.Changes(ctx, []Diff{{Commit: to, Base: from}})
	if err != nil {
		return nil, err
	}
	var filtered []string
	err = r.withScratchIndex(func(scratch *Repo) error {
		if err := scratch.ResetIndex(ctx, to); err != nil {
			return err
		}
		out, err := scratch.do(ctx, call{args: []string{"check-attr", "--cached", "--stdin", "-z", "filter"}, stdin: terminated(Paths(changes), "\x00")})
		for record := range slices.Chunk(records(out), 3) {
			if slices.Contains(foreign, record[len(record)-1]) {
				filtered = append(filtered, record[0])
			}
		}
		return err
	})
	return filtered, err
}

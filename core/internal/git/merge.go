package git

import (
	"cmp"
	"context"
	"slices"
	"strconv"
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

// ForeignFiltered returns those of the paths that, in a commit, go through one of
// the ForeignFilters.
func (r *Repo) ForeignFiltered(ctx context.Context, commit string, paths []string) ([]string, error) {
	foreign := r.ForeignFilters()
	if len(foreign) == 0 {
		return nil, nil
	}
	var filtered []string
	err := r.withScratchIndex(func(scratch *Repo) (err error) {
		if err = scratch.ResetIndex(ctx, commit); err == nil {
			filtered, err = scratch.filteredBy(ctx, foreign, paths)
		}
		return err
	})
	return filtered, err
}

// filteredBy returns those of the paths that, going by the index, have one of the filters.
func (r *Repo) filteredBy(ctx context.Context, filters, paths []string) (filtered []string, err error) {
	out, err := r.do(ctx, call{args: []string{"check-attr", "--cached", "--stdin", "-z", "filter"}, stdin: terminated(paths, "\x00")})
	for record := range slices.Chunk(records(out), 3) {
		if slices.Contains(filters, record[len(record)-1]) {
			filtered = append(filtered, record[0])
		}
	}
	return filtered, err
}

// WithConflictMarkers returns those of the paths that have more conflict markers in
// a commit than in the sides that were merged for it, together.
func (r *Repo) WithConflictMarkers(ctx context.Context, commit string, paths []string, sides ...string) (marked []string, err error) {
	count := func(commit, path string) int {
		out, grepErr := r.run(ctx, "grep", "--count", "-h", "--no-color", "-E", "^(<{7,}|>{7,}) ", commit, "--", ":(literal)"+path)
		if !exitedWith(grepErr, 1) {
			err = cmp.Or(err, grepErr)
		}
		n, _ := strconv.Atoi(out)
		return n
	}
	for _, path := range paths {
		markers := count(commit, path)
		for i := 0; markers > 0 && i < len(sides); i++ {
			markers -= count(sides[i], path)
		}
		if markers > 0 {
			marked = append(marked, path)
		}
	}
	return marked, err
}

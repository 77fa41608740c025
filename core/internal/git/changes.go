package git

import (
	"context"
	"io"
	"slices"
)

// WriteChanges writes what differs between two commits: git's raw records, each part
// ended by a NUL, then an empty record, and then the patches in the same order. It runs
// none of the user's diff programs.
func (r *Repo) WriteChanges(ctx context.Context, from, to string, out io.Writer) error {
	_, err := r.do(ctx, call{stdout: out, args: slices.Concat(diffTree, []string{"-z", "--raw", "--patch", "--find-renames", "--end-of-options", from, to, "--"})})
	return err
}

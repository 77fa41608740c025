package git

import (
	"context"
	"fmt"
	"slices"
)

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

// CommitFiles writes a commit on top of head that has the paths as they are in the
// working tree. It changes no ref and no index, and conflicts there do not hinder it.
func (r *Repo) CommitFiles(ctx context.Context, head, message string, paths []string) (commit string, err error) {
	err = r.withScratchIndex(func(scratch *Repo) error {
		if err := scratch.ResetIndex(ctx, head); err != nil {
			return err
		}
		if err := scratch.stage(ctx, paths); err != nil {
			return err
		}
		commit, err = scratch.commitIndex(ctx, message, head)
		return err
	})
	return commit, err
}

// Snapshot records the index and the given files in a commit of the shape that
// `git stash apply` takes. It changes neither.
func (r *Repo) Snapshot(ctx context.Context, head string, paths []string) (snapshot string, err error) {
	err = r.withScratchIndex(func(scratch *Repo) error {
		staged, err := scratch.commitIndex(ctx, "What was staged before an agent ran", head)
		if err != nil {
			return err
		}
		if err := scratch.stage(ctx, paths); err != nil {
			return err
		}
		snapshot, err = scratch.commitIndex(ctx, "What was uncommitted before an agent ran", head, staged)
		return err
	})
	return snapshot, err
}

func (r *Repo) commitIndex(ctx context.Context, message string, parents ...string) (string, error) {
	tree, err := r.run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return r.Commit(ctx, tree, message, parents...)
}

func (r *Repo) stage(ctx context.Context, paths []string) error {
	_, err := r.do(ctx, call{args: []string{"update-index", "--verbose", "--add", "--remove", "--replace", "-z", "--stdin"}, stdin: terminated(paths, "\x00")})
	return err
}

package git

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Fetch brings a remote's branches that match the patterns to their remote-tracking
// branches, and returns their commits by name. A pattern need match nothing.
func (r *Repo) Fetch(ctx context.Context, remote string, patterns ...string) (map[string]string, error) {
	list := []string{"ls-remote", "--heads", "--", remote}
	for _, pattern := range patterns {
		list = append(list, BranchRef(pattern))
	}
	out, err := r.run(ctx, list...)
	if err != nil || out == "" {
		return nil, err
	}
	tips := map[string]string{}
	var refspecs []string
	for line := range strings.SplitSeq(out, "\n") {
		if commit, branch, ok := strings.Cut(line, "\trefs/heads/"); ok && IsID(commit) && ValidBranch(branch) {
			tips[branch], refspecs = commit, append(refspecs, "+"+BranchRef(branch)+":refs/remotes/"+remote+"/"+branch)
		}
	}
	_, err = r.do(ctx, call{
		args:  []string{"fetch", "--progress", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--stdin", "--", remote},
		stdin: lines(refspecs...),
	})
	return tips, err
}

// Push moves a remote's branch forward to a commit.
func (r *Repo) Push(ctx context.Context, remote, commit, branch string) error {
	// Git LFS uploads from a hook, and none runs here.
	if r.Config.Get("filter.lfs.clean") != "" && files.Exists(filepath.Join(r.CommonDir, "lfs", "objects")) {
		if _, err := r.do(ctx, call{args: []string{"lfs", "push", remote, commit}, env: []string{"GIT_LFS_FORCE_PROGRESS=1"}}); err != nil {
			return err
		}
	}
	_, err := r.run(ctx, "push", "--quiet", "--progress", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--", remote, commit+":"+BranchRef(branch))
	return err
}

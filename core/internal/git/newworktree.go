package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// shapingKeys are the settings under which git gives a new working tree more than its
// four pointers, or writes them in another way.
var shapingKeys = []string{"extensions.refstorage", "extensions.worktreeconfig", "core.sparsecheckout", "core.sharedrepository"}

// AddWorktreeOnNewBranch is AddWorktree for a branch that has just been made, and so is
// checked out nowhere. To find that out git reads every other working tree, which for
// many runs at once takes the square of their number.
func (r *Repo) AddWorktreeOnNewBranch(ctx context.Context, dir, branch string) (*Repo, error) {
	name := filepath.Base(dir)
	gitDir := filepath.Join(r.CommonDir, "worktrees", name)
	shaped := slices.ContainsFunc(shapingKeys, func(key string) bool {
		return slices.ContainsFunc(r.Config, func(s Setting) bool { return s.Key == key })
	})
	if shaped || !ValidBranch(name) || files.Exists(dir) || files.Exists(gitDir) {
		return r.AddWorktree(ctx, dir, branch)
	}
	return r.addWorktree(ctx, dir, func() error { return r.writeWorktree(dir, gitDir, branch) })
}

// writeWorktree writes the files that gitrepository-layout(5) describes. The record
// appears whole and last, so that the user's git never meets half of one.
func (r *Repo) writeWorktree(dir, gitDir, branch string) error {
	draft := r.StatePath("next-worktree")
	err := errors.Join(os.Mkdir(dir, 0o777), os.MkdirAll(draft, 0o777), os.MkdirAll(filepath.Dir(gitDir), 0o777))
	if err != nil {
		return err
	}
	for path, line := range map[string]string{
		filepath.Join(dir, ".git"):        "gitdir: " + gitDir,
		filepath.Join(draft, "gitdir"):    filepath.Join(dir, ".git"),
		filepath.Join(draft, "commondir"): "../..",
		filepath.Join(draft, "HEAD"):      "ref: " + BranchRef(branch),
	} {
		if err := os.WriteFile(path, []byte(line+"\n"), 0o666); err != nil {
			return err
		}
	}
	return os.Rename(draft, gitDir)
}

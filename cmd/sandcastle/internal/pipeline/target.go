package pipeline

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// checkedOut is the user's branch. It is empty if HEAD is detached, or if git fails, which
// the first run then reports.
func checkedOut(ctx context.Context, config *core.Config) string {
	cmd := exec.CommandContext(ctx, "git", "branch", "--show-current")
	cmd.Dir = filepath.Dir(config.Folder())
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_CONFIG")
	})
	out, _ := cmd.Output()
	return strings.TrimSuffix(string(out), "\n")
}

// aim keeps a call to the branch that the pipeline began on, wherever the user has gone since.
func (in *interpreter) aim(c *call, o *core.RunOptions) error {
	if c.entry == core.EntryMerge {
		c.into = cmp.Or(c.into, in.target)
		return nil
	}
	mergesNothing := o.Strategy == core.StrategyMergeToHead && slices.Equal(o.Protected, []string{"*"})
	if in.target == "" || o.BaseBranch != "" || mergesNothing || checkedOut(in.ctx, in.config) == in.target {
		return nil
	}
	if o.Branch == "" {
		return refusal.Errorf("the pipeline began on %s, which is no longer checked out: switch back, or give the call a branch and merge that", in.target)
	}
	o.BaseBranch = "refs/heads/" + in.target
	return nil
}

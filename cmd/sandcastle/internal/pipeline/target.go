package pipeline

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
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
func (in *interpreter) aim(c *call, o *core.RunOptions) {
	if o.Into == "" && (c.entry == core.EntryMerge || checkedOut(in.ctx, in.config) != in.target) {
		o.Into = in.target
	}
}

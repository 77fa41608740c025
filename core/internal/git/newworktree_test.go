package git

import (
	"path/filepath"
	"testing"
)

func TestAWorktreeOnANewBranchIsWhatGitWouldMake(t *testing.T) {
	for name, setUp := range map[string]string{
		"plain":           "",
		"sparse":          "git sparse-checkout set other",
		"shared":          "git config core.sharedRepository group",
		"name in use":     "git worktree add -q .git/elsewhere/ours -b a; git worktree add -q .git/elsewhere/gits -b b",
		"draft left over": "mkdir -p .git/sandcastle/next-worktree; echo junk > .git/sandcastle/next-worktree/HEAD",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "mkdir dir; C dir/a; C b; git branch ours; git branch gits; "+setUp)
			if _, err := f.AddWorktreeOnNewBranch(t.Context(), filepath.Join(f.Dir, "ours"), "ours"); err != nil {
				t.Fatal(err)
			}
			f.sh("git worktree add -q --no-checkout gits gits; git -C gits read-tree --reset -u HEAD")
			describe := func(tree string) string {
				return f.sh("cd " + tree + `; { find . -type f | sort; cat .git; git status --short --branch; cd "$(git rev-parse --git-dir)"
					ls -l HEAD gitdir commondir | cut -c -10; cat HEAD gitdir commondir; } | sed s/` + tree + "/NAME/g")
			}
			if ours, gits := describe("ours"), describe("gits"); ours != gits {
				t.Errorf("ours:\n%s\ngit's:\n%s", ours, gits)
			}
			f.sh("git worktree prune; git fsck; git worktree remove ./ours")
		})
	}
}

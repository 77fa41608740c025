package e2e

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func TestThirtyTwoProcessesAllLand(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		var runs []*process
		for n := range 32 {
			runs = append(runs, w.start(fmt.Sprintf("C f%d; DONE", n), merge...))
		}
		for n, run := range runs {
			o := run.wait().merged(1)
			w.expect("git show --name-only --format= "+o.Commits[0].SHA, fmt.Sprintf("f%d", n))
			equal(t, "the warnings", fmt.Sprint(o.Warnings), "[]")
		}
		w.expect("ls | wc -l", "33")
		w.expectTidy("main")
	})
}

func TestABranchOrFolderHasOneHolder(t *testing.T) {
	w := newWorld(t)
	for _, flags := range [][]string{{"--branch", "x"}, {"--strategy", "head"}} {
		holder := w.start("C f; PAUSE", append(flags, "--name", "the first")...).paused()
		w.run("true", flags...).refused("the first")
		holder.signal(syscall.SIGKILL).wait()
		o := w.run("C g", flags...).done("was interrupted").committed(1)
		w.expect("git log -2 --format=%s "+o.Branch, "g\nf")
	}
	w.expectTidy("main", "x")
}

func TestABranchThatTheUserHasCheckedOutIsRefused(t *testing.T) {
	w := newWorld(t)
	w.sh("git worktree add -q ../other -b y")
	w.run("true", "--branch", "main").refused("checked out in " + w.repo)
	w.run("true", "--branch", "y").refused("checked out in " + w.path("../other"))
	w.run("true", "--branch", "y/z").refused("cannot be made")
	w.expect("git branch --format='%(refname:short)'", "main\ny")
}

func TestWorktreeRepairInTheSandboxHarmsNoRecord(t *testing.T) {
	w := newWorld(t)
	a := w.start("git worktree repair; git worktree prune; PAUSE; C f", merge...).paused()
	w.run("C g", merge...).merged(1)
	lacks(t, w.sh("git worktree list --porcelain; cat .sandcastle/worktrees/*/.git"), "/home/agent", "prunable", "/sandcastle/0")
	a.goOn().wait().merged(1)
	w.expectTidy("main")
}

func TestANewBranchStartsAtItsBase(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc dev; C d; git switch -q main")
	w.run("C f", "--branch", "x", "--base-branch", "dev").done().committed(1)
	w.expect("git rev-parse x^", w.sh("git rev-parse dev"))
	w.run("C g", "--branch", "x", "--base-branch", "main").done("base branch is not used").committed(1)
}

func TestOnlyTheAgentsCommitsAreReported(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc dev; C d; git switch -q main")
	p := w.start("git merge -q dev; PAUSE; C f", merge...).paused()
	w.sh("C g")
	o := p.goOn().wait().merged(1)
	w.expect("git log -1 --format=%s "+o.Commits[0].SHA, "f")
	w.expect("ls", "a.txt\nd\nf\ng")
	w.expectTidy("dev", "main")
}

func TestTheTargetIsTheBranchAtTheStart(t *testing.T) {
	w := newWorld(t)
	p := w.start("PAUSE; C f", merge...).paused()
	w.sh("git switch -qc other; C g")
	equal(t, "the branch", p.goOn().wait().merged(1).Branch, "main")
	w.expect("git branch --show-current; ls", "other\na.txt\ng")

	w.sh("git switch -q main")
	p = w.start("PAUSE; C h", merge...).paused()
	w.sh("git switch -q other; git worktree add -q ../elsewhere main")
	p.goOn().wait().merged(1)
	w.expect("cd ../elsewhere; git status --porcelain; ls", "a.txt\nf\nh")
}

func TestWhatCannotBeMergedStaysOnItsBranch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		agent, user string
		status      core.MergeStatus
		reason      string
	}{
		"conflict":       {"C a.txt", "echo y >> a.txt; git commit -qam y", core.MergeConflict, "a.txt"},
		"edit":           {"C a.txt", "echo y >> a.txt; git config merge.autoStash true", core.MergeBlocked, "a.txt"},
		"untracked file": {"C f", "echo mine > f", core.MergeBlocked, ": f"},
		"ignored file":   {"C f", "echo mine > f; echo f > .git/info/exclude", core.MergeBlocked, ": f"},
		"user's merge":   {"C f", "git switch -qc y; C y; git switch -q main; git merge -q --no-ff --no-commit y", core.MergeBlocked, "merge"},
		"user's rebase":  {"C f", "C y; git rebase -q -x false HEAD^ 2>&1 || true", core.MergeBlocked, "rebase"},
		"rewritten":      {"C f", "git commit -q --amend -m again", core.MergeBlocked, "rewritten"},
		"deleted":        {"C f", "git switch -qc y; git branch -qD main", core.MergeBlocked, "no longer exists"},
		"config":         {"C web/.SandCastle/config.toml", "", core.MergeHeld, "web/.SandCastle/config.toml"},
		"config, undone": {"C .sandcastle/x; git revert --no-edit HEAD", "", core.MergeHeld, ".sandcastle/x"},
		"config as link": {"ln -s evil .sandcastle2; rm -r .sandcastle; mv .sandcastle2 .sandcastle; git add -A; git commit -qm l", "", core.MergeHeld, ".sandcastle"},
		"protected":      {"C ci/deep/job.yml", "", core.MergeHeld, "ci/deep/job.yml"},
		"protected glob": {"C sub/go.lock", "", core.MergeHeld, "sub/go.lock"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.configure(`protected = ["/ci/", "*.lock"]`)
			p := w.start(c.agent+"; PAUSE", merge...).paused()
			const state = "git status; git diff HEAD; git rev-parse HEAD; cat a.txt f 2>&1 || true; git stash list"
			w.sh(c.user)
			before := w.sh(state)
			o := p.goOn().wait().unmerged(c.status, c.reason)
			contains(t, o.stderr, "sandcastle merge "+o.Branch)
			w.expect("git rev-parse "+o.Branch, o.Commits[len(o.Commits)-1].SHA)
			w.expect(state, before)
		})
	}
}

func TestAMergeLeavesTheUsersOtherEditsAlone(t *testing.T) {
	w := newWorld(t)
	w.sh("echo s > s; git add s; echo u >> a.txt")
	w.run("C f", merge...).merged(1)
	w.expect("git status --porcelain", " M a.txt\nA  s")
}

func TestUncommittedEditsPreserveTheWorktree(t *testing.T) {
	w := newWorld(t)
	o := w.run("C f; echo e >> a.txt; echo n > new", merge...).merged(1)
	w.expect("git -C "+o.preserved("")+" status --porcelain", " M a.txt\n?? new")
	w.expect("git status --porcelain", "")
}

func TestAStaleWorktreeCatchesUp(t *testing.T) {
	w := newWorld(t)
	kept := w.run("C f; echo edit > e", "--branch", "x").done().preserved("")
	w.sh("git switch -q --detach x; C g; git update-ref refs/heads/x HEAD; git switch -q main")
	o := w.run("cat g e; git add -A; git commit -qm all; echo more > m", "--branch", "x").done().committed(1)
	equal(t, "the worktree", o.preserved(""), kept)
	w.expect("git log --format=%s x; git ls-tree --name-only x", "all\ng\nf\nfirst\na.txt\ne\nf\ng")

	w.sh("git switch -q --detach x; C m; git update-ref refs/heads/x HEAD; git switch -q main")
	w.run("true", "--branch", "x").refused("has moved", kept)
	equal(t, "the edit", w.read(filepath.Join(kept, "m")), "more\n")

	w.sh("rm -r " + kept)
	w.run("C h", "--branch", "x").done().committed(1)
	w.expectTidy("main", "x")
}

func TestAWorktreeIsReusedInTheMiddleOfARebase(t *testing.T) {
	t.Parallel()
	const finish = "git status | grep -q 'rebase in progress' && echo both > a.txt && git add a.txt && GIT_EDITOR=true git rebase --continue"
	for _, by := range []string{"agent", "user"} {
		t.Run(by, func(t *testing.T) {
			w := newWorld(t)
			kept := w.run("C a.txt; touch keep", "--branch", "x").done().preserved("")
			old := w.sh("echo y >> a.txt; git commit -qam y; git rev-parse x")
			if by == "agent" {
				w.run("git rebase main || true", "--branch", "x").done().preserved("")
			} else {
				w.sh("git -C " + kept + " rebase main 2>&1 || true")
			}
			w.run("grep -c '<<<' a.txt", "--branch", "x").done("middle of a rebase", "| 1").preserved("")
			w.expect("git rev-parse x", old)
			w.run(finish, "--branch", "x").done("middle of a rebase").committed(1)
			w.expect("git show x:a.txt; git merge-base --is-ancestor "+old+" x", "both")
		})
	}
}

func TestTheAgentsLastWorkIsKeptWhateverItDoesToHistory(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]string{
		"amend":    "echo x > f; git add f; git commit -q --amend -m amended",
		"reset":    "git reset -q --hard HEAD^; C f",
		"squash":   "C e; C f; git reset -q --soft HEAD~2; git commit -qm both",
		"switch":   "git switch -qc other; C f",
		"detach":   "git switch -q --detach; C f",
		"repacked": "C f; git gc -q; git repack -adq",
	} {
		for strategy, flags := range strategies {
			t.Run(name+"/"+strategy, func(t *testing.T) {
				w := newWorld(t)
				before := w.sh("C b; git rev-parse HEAD")
				o := w.run(agent, flags...).done().committed(1)
				w.expect("git merge-base --is-ancestor "+before+" "+o.Branch+"; git show "+o.Branch+":f", "x")
			})
		}
	}
}

func TestStashesAndOtherBranchesAreSaved(t *testing.T) {
	w := newWorld(t)
	o := w.run(`git switch -qc side; C s; git switch -q -; C f; git tag -am v v1
		echo 1 >> a.txt; git stash -q; echo 2 >> a.txt; git stash -q`, merge...).merged(1)
	equal(t, "the saved refs", len(o.SavedRefs), 4)
	w.expect("git show $(git for-each-ref --format='%(refname):a.txt' 'refs/sandcastle/saved/*/stash*') | sort -u", "1\n2\na")
	w.expect("git log -1 --format=%s $(git for-each-ref --format='%(refname)' 'refs/sandcastle/saved/*/side*')", "s")
	w.expect("git for-each-ref --format='%(refname)' refs/heads refs/tags refs/stash", "refs/heads/main")
}

func TestTheHostsGarbageCollectionDoesNotBreakASandbox(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc dev; C d; git switch -q main")
	p := w.start("PAUSE; git cherry-pick -x dev", merge...).paused()
	w.sh("git branch -qD dev; git reflog expire --expire=now --all; git gc -q --prune=now")
	p.goOn().wait().merged(1)
	w.expectTidy("main")
}

func TestTwoRunsMayMakeTheVerySameCommit(t *testing.T) {
	w := newWorld(t)
	dates := []string{"--env", "GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "--env", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z"}
	first := w.run("C f", append(dates, "--branch", "x")...).done().committed(1)
	second := w.run("C f", append(dates, merge...)...).merged(1)
	equal(t, "the second commit", second.Commits[0], first.Commits[0])
}

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func TestAMergeDestroysNoFolderOfTheUsers(t *testing.T) {
	t.Parallel()
	const embedded = "git init -q deps/lib; (cd deps/lib; C l); echo precious > deps/lib/u; git add deps/lib 2>&1; git commit -qm lib"
	const ignored = "C d/tracked; echo precious > d/u; echo u > .git/info/exclude"
	for name, c := range map[string]struct{ user, agent, file string }{
		"submodule to file":  {embedded, "git rm -q --cached deps/lib; git update-index --add --cacheinfo 100644,$(git rev-parse :a.txt),deps/lib", "deps/lib/u"},
		"its parent to file": {embedded, "git rm -q --cached deps/lib; git update-index --add --cacheinfo 100644,$(git rev-parse :a.txt),deps", "deps/lib/u"},
		"folder to file":     {ignored, "git rm -qr d; echo x > d; git add d", "d/u"},
		"file to folder":     {ignored, "mkdir d/u; echo x > d/u/f; git add -f d/u/f", "d/u"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.sh(c.user)
			w.run(c.agent+"; git commit -qm replace", merge...).unmerged(core.MergeBlocked, "in the way")
			equal(t, "the user's file", w.read(c.file), "precious\n")
		})
	}
}

func TestAMergeSwapsTrackedFilesAndFolders(t *testing.T) {
	w := newWorld(t)
	w.sh("C d/f")
	w.run("git rm -qr d a.txt; C d; C a.txt/f", merge...).merged(2)
	w.expectTidy("main")
}

func TestTheUsersCommitsNeverTakeInAnAgentsFiles(t *testing.T) {
	w := newWorld(t)
	var runs []*process
	for n := range 8 {
		runs = append(runs, w.start(fmt.Sprintf("C f%d", n), merge...))
	}
	w.sh(`for n in $(seq 60); do echo x > g$n; git add g$n 2>&1 && git commit -qm g$n 2>&1 || true; done`)
	for _, run := range runs {
		if o := run.wait(); o.Merge != core.MergeMerged {
			w.expect("git ls-tree --name-only main $(git show --name-only --format= "+o.Commits[0].SHA+")", "")
		}
	}
	w.expect("git log --no-merges --grep=^g --name-only --format= | grep ^f || true; git status --porcelain | grep ' f' || true", "")
}

func TestACopiedRepositoryLeavesTheOriginalAlone(t *testing.T) {
	inEachSandbox(t, func(_ *testing.T, w *world) {
		kept := w.run("C f; echo edit > e", "--branch", "x").done().preserved("e")
		p := w.start("C g; PAUSE; C h", merge...).paused()
		w.sh("cp -a . ../copy")
		copied := *w
		copied.repo = w.path("../copy")
		copied.run("git add e; git commit -qm e", "--branch", "x").done("was interrupted").committed(1)
		p.goOn().wait().merged(2)
		w.expect("git log -1 --format=%s x; cat "+kept, "f\nedit")
	})
}

func TestAMovedRepositoryKeepsItsWorktrees(t *testing.T) {
	w := newWorld(t)
	w.run("echo edit > e", "--branch", "x").done().preserved("e")
	w.start("C f; PAUSE", "--branch", "y").paused().signal(syscall.SIGKILL).wait()
	w.sh("mv ../repo ../moved")
	w.repo = w.path("../moved")
	w.run("git add e; git commit -qm e", "--branch", "x").done("kept at " + w.repo).committed(1)
	w.expect("git -C .sandcastle/worktrees/y-* log -1 --format=%s", "f")
}

func TestWorkThatGitStatusDoesNotShowIsKept(t *testing.T) {
	w := newWorld(t)
	o := w.run("git switch -q --detach; C f; git switch -q -", merge...).done()
	w.expect("git log -1 --format=%s "+o.SavedRefs[0], "f")

	o = w.run("git init -q /tmp/new; (cd /tmp/new; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m new); git -c protocol.file.allow=always submodule -q add /tmp/new; git commit -qm add", merge...)
	o.merged(1).done("repositories of submodules").preserved("new")
	w.expect("ls .git/sandcastle/worktrees/*/0/git/modules", "new")

	equal(t, "a file in an empty submodule", w.read(w.run("echo work > new/file", merge...).done().preserved("new/file")), "work\n")
}

func TestWhatTheUserStagedInAWorktreeIsKept(t *testing.T) {
	w := newWorld(t)
	kept := w.run("touch e", "--branch", "x").done().preserved("")
	w.sh("cd " + kept + "; echo staged > s; git add s; echo later > s")
	w.run("C f", "--branch", "x").done().committed(1)
	w.expect("git -C "+kept+" show :s", "staged")
	w.expect("git show "+w.run("C s", "--branch", "x").done().committed(1).SavedRefs[0]+":s", "staged")
}

func TestTheUserFinishesWhatAnAgentLeftHalfDone(t *testing.T) {
	w := newWorld(t)
	w.run("C a.txt", "--branch", "x").done()
	w.sh("echo y >> a.txt; git commit -qam y")
	w.sh("cd " + w.run("git merge main || true", "--branch", "x").done().preserved("") + "; echo mended > a.txt; git commit -qam mended")
	w.run("C f", "--branch", "x").done().committed(1)
	w.expect("git log -2 --format=%s x", "f\nmended")
}

func TestTheUsersOtherBranchesDoNotRideAlong(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc wip; C w; git switch -q main")
	w.run("git switch -q wip; C f", merge...).unmerged(core.MergeHeld, "another of your branches")

	p := w.start("PAUSE; git add -A; git commit -qm all").paused()
	w.sh("git switch -q wip")
	p.goOn().wait().unmerged(core.MergeBlocked, "switched away")
	w.expect("git switch -q main; git log --format=%s", "first")

	w.run("git merge -q wip; C f", merge...).merged(1).done("from your other branches")
}

func TestHeadSparesWhatGitStatusDoesNotShow(t *testing.T) {
	w := newWorld(t)
	w.sh(`git update-index --assume-unchanged a.txt; echo mine >> a.txt; git init -q nested; echo mine > nested/n
		echo mine > later; git add -N later; echo .trees > .git/info/exclude; git worktree add -q .trees/a`)
	w.run("exec 2>/dev/null; git reset -q --hard; git clean -qffd; echo x > .trees/a/.git; echo x > f; git add -A; git commit -qm f; touch left").
		merged(1).done("uncommitted changes (1)")
	w.expect("git show --name-only --format=; cat a.txt nested/n later; git -C .trees/a branch --show-current", "f\na\nmine\nmine\nmine\na")
}

func TestHeadLeavesTheUsersNewWorktreeAlone(t *testing.T) {
	w := newWorld(t)
	p := w.start("PAUSE").paused()
	w.sh("git worktree add -q tree")
	p.goOn().wait().done()
	w.expect("git -C tree branch --show-current", "tree")
}

func TestRecoveryParksWhatTheUserHasClearedAway(t *testing.T) {
	w := newWorld(t)
	w.start("C f; PAUSE").paused().signal(syscall.SIGKILL).wait()
	w.sh("rm f")
	w.sandcastle("version").done("are on sandcastle/tmp/")
	w.expect("git status --porcelain; git log --format=%s", "first")
}

func TestAHostHookDiesWithItsRun(t *testing.T) {
	w := newWorld(t)
	w.configure(`hooks.host.on_worktree_ready = [{command = 'echo "| paused"; sleep 600'}]`)
	w.start("true", "--trust").paused().signal(syscall.SIGKILL).wait()
	w.eventually("the hook to end", func() bool { return len(w.processes()) == 0 })
}

func TestABranchInTheWayOfTemporaryOnes(t *testing.T) {
	w := newWorld(t)
	w.run("true", "--branch", "sandcastle").refused("choose another")
	w.sh("git branch sandcastle")
	w.run("true", merge...).refused("rename")
	o := w.run("C web/.sandcastle/x").unmerged(core.MergeHeld).committed(1)
	equal(t, "the commits are under a saved ref", strings.HasPrefix(o.Branch, "refs/sandcastle/saved/"), true)
}

func TestCommitsSurviveTheDeletionOfALiveWorktree(t *testing.T) {
	w := newWorld(t)
	p := w.start("C f; PAUSE", "--branch", "x").paused()
	w.sh("rm -rf .sandcastle/worktrees")
	equal(t, "the preserved worktree", p.signal(syscall.SIGINT).wait().exited(130).committed(1).PreservedWorktreePath, "")
	w.expectTidy("main", "x")
}

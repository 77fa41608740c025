package e2e

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func busyUser(t *testing.T) *world {
	w := newWorld(t)
	w.sh("C u; echo s > s; git add s; echo mine >> u")
	return w
}

const usersWork = "A  s\n M u"

func TestHeadKeepsTheUsersWorkOutOfTheAgentsCommit(t *testing.T) {
	w := busyUser(t)
	o := w.run("C f").merged(1)
	w.expect("git show --name-only --format=; git status --porcelain", "f\n"+usersWork)
	equal(t, "the saved refs", len(o.SavedRefs), 0)
	w.expect("git for-each-ref refs/sandcastle", "")
}

func TestHeadKeepsStagedFilesAndConfigFromAddAll(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/prompt.md", "tracked")
	w.sh(`git add .; git commit -qm prompt; echo edited >> .sandcastle/prompt.md; touch .sandcastle/config.toml
		echo s > 's [1]'; echo s >> a.txt; git add 's [1]' a.txt; echo secret > .env; echo .env > .git/info/exclude`)
	before := w.sh("git status --porcelain")
	w.run("echo x > f; git add -A; git commit -qm all").merged(1)
	w.expect("git show --name-only --format=", "f")
	w.expect("git status --porcelain", before)
}

func TestHeadSaysWhereStashedWorkIs(t *testing.T) {
	w := busyUser(t)
	w.write("new", "untracked")
	o := w.run("git stash -uq; C f").merged(1)
	snapshot := o.SavedRefs[len(o.SavedRefs)-1]
	contains(t, o.stderr, "git stash apply "+snapshot)
	w.expect("git show --name-only --format=; git stash apply -q "+snapshot+"; cat s u new", "f\ns\nx\nmine\nuntracked")
}

func TestHeadMergesWithTheUsersCommit(t *testing.T) {
	w := busyUser(t)
	p := w.start("C f; PAUSE; C f", "--max-iterations", "2").paused()
	w.sh("echo g > g; git add g; git commit -qm g g")
	p.goOn().paused()
	w.expect("git ls-tree --name-only HEAD", "a.txt\nf\ng\nu") // It lands after each iteration.
	p.goOn().wait().merged(4)
	w.expect("git status --porcelain", usersWork)
}

func TestHeadParksWhatCannotBeMerged(t *testing.T) {
	w := newWorld(t)
	p := w.start("C a.txt; PAUSE").paused()
	mine := w.sh("echo mine > a.txt; git commit -qam mine; git rev-parse HEAD")
	o := p.goOn().wait().unmerged(core.MergeBlocked, "a.txt").committed(1)
	w.expect("git rev-parse main; cat a.txt", mine+"\nmine")
	w.expectTidy("main", o.Branch)
}

func TestHeadLandsOnItsOwnBranchAfterASwitch(t *testing.T) {
	w := newWorld(t)
	p := w.start("PAUSE; C f").paused()
	w.sh("git switch -qc other")
	equal(t, "the branch", p.goOn().wait().merged(1).Branch, "main")
	w.expect("git log --format=%s other; git status --porcelain", "first\n?? f")
}

func TestHeadFollowsAnAmendAndAFailure(t *testing.T) {
	w := newWorld(t)
	o := w.run(`[ $SANDCASTLE_ITERATION = 1 ] && C f && exit; echo y > f; git commit -qam again --amend; exit 1`, "--max-iterations", "2")
	equal(t, "the branch", o.failed().committed(1).Branch, "main")
	w.expect("git log --format=%s; git status --porcelain", "again\nfirst")
}

func TestHeadOnADetachedHead(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -q --detach")
	w.run("C f").merged(1)
	w.expect("git log --format=%s main; git branch --show-current", "first")
	w.expectTidy("main")
}

func TestHeadHoldsProtectedCommits(t *testing.T) {
	w := newWorld(t)
	o := w.run("C web/.sandcastle/config.toml").unmerged(core.MergeHeld).committed(1)
	contains(t, o.Branch, "sandcastle/tmp/")
	w.expect("git log --format=%s main", "first")
}

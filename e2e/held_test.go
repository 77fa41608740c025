package e2e

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func TestOnlyAFilterOrAMergeDriverCallsForGitMerge(t *testing.T) {
	w := newWorld(t).backlog("a")
	w.sh(`git config merge.own.driver own-merge; git config filter.own.smudge cat
		printf 'a.txt merge=own\n*.dat filter=own\n' > .gitattributes; git add .; git commit -qm attributes`)
	advises := func(o *outcome, gitMerge bool, step string) {
		t.Helper()
		equal(t, "whether it needs git merge", o.unmerged(core.MergeHeld).NeedsGitMerge, gitMerge)
		contains(t, w.sandcastle("show", o.RunID).done().stdout, step+o.Branch)
	}
	advises(w.run(`f='.sandcastle/which Sandcastle does not run'; mkdir -p .sandcastle; touch "$f"; git add -f "$f"; git commit -qm f`, merge...), false, "sandcastle merge ")
	advises(w.run("C x.dat", merge...), true, "git merge ")
	p := w.start("C a.txt; PAUSE", merge...).paused()
	w.sh("echo y > a.txt; git commit -qam y")
	advises(p.goOn().wait(), true, "git merge ")

	task := w.work("C x.dat").ended(3, "a:held").task("a")
	equal(t, "whether the task needs git merge", task.NeedsGitMerge, true)
	contains(t, w.sandcastle("report").done().stdout, "git merge "+task.Branch)
}

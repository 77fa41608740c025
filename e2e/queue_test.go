package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

func TestIntoIsTheTargetInPlaceOfYourBranch(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc release; C r; git switch -q main; C m")
	o := w.run("test -e r && test ! -e m && C f", "--into", "release").merged(1)
	equal(t, "the branch", o.Branch, "release")
	equal(t, "the merge commit", o.MergeCommit, w.sh("git rev-parse release"))
	w.write("../p.md", "for {{TARGET_BRANCH}}")
	w.configure(`into = "release"`)
	contains(t, w.run("cat; test -e f && C g", "--branch", "x", "--prompt-file", "../p.md").done().Stdout, "for release")
	w.sandcastle("merge", "x", "--json").merged(1)
	w.expect("git ls-tree --name-only release; ls", "a.txt\nf\ng\nr\na.txt\nm")

	w.run("true", "--strategy", "head").refused("not release", "merge-to-head")
	w.run("true", "--into", "relase").refused(`no branch "relase"`, "release")
	w.run("true", "--branch", "release").refused("its own target")
}

// mergeAll merges the branches from one process, and returns once each has ended.
func (w *world) mergeAll(options core.MergeOptions, branches ...string) []*outcome {
	outcomes := make([]*outcome, len(branches))
	var merging sync.WaitGroup
	for i, branch := range branches {
		own := options
		own.Dir, own.Branch, own.NetworkMode = w.repo, branch, core.NetworkNone
		merging.Go(func() { outcomes[i] = w.returned(core.Merge(w.t.Context(), own)) })
	}
	merging.Wait()
	return outcomes
}

func TestMergesOfOneProcessAreBlamedOnlyForTheirOwn(t *testing.T) {
	w := newWorld(t)
	branches := []string{"bad", "one", "two", "three"}
	w.sh("for b in " + strings.Join(branches, " ") + "; do git switch -qc $b main; C $b; done; git switch -q main")
	var mu sync.Mutex
	verdicts := map[string]int{}
	outcomes := w.mergeAll(core.MergeOptions{Check: "sleep 0.3; test ! -e bad", OnEvent: func(e event.Event) {
		if e.Kind == event.KindCheck {
			mu.Lock()
			defer mu.Unlock()
			verdicts[e.RunID]++
		}
	}}, branches...)
	outcomes[0].unmerged(core.MergeCheckFailed)
	for _, o := range outcomes[1:] {
		equal(t, "the commit that was checked", o.merged(1).Check.Commit, o.MergeCommit)
		equal(t, "its verdicts", verdicts[o.RunID], 1)
	}
	w.expect("ls", "a.txt\none\nthree\ntwo")
	w.expectTidy("bad", "main", "one", "three", "two")
}

func TestACommitWithASecretIsHeld(t *testing.T) {
	const secret = "s3cr3t/value-0123456789"
	for name, c := range map[string]struct{ script, where string }{
		"undone later":    {`echo "k=$MY_TOKEN" > f; C f; git rm -q f; git commit -qm undo`, " in f:"},
		"in a big binary": {`{ head -c 262410 /dev/zero; printf %s "$MY_TOKEN"; head -c 999999 /dev/zero; } > 'b i n'; C 'b i n'`, " in b i n:"},
		"as a name":       {`mkdir -p "d/${MY_TOKEN%/*}"; touch "d/$MY_TOKEN"; git add d; git commit -qm d`, "the name of d/[redacted]"},
		"in a message":    {`git commit -q --allow-empty -m "use $MY_TOKEN"`, "its message"},
		"in a merge":      {`git switch -qc side; C s; git switch -q -; C m; git merge -q --no-commit side; echo "$MY_TOKEN" > f; C f`, " in f:"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			o := w.run(c.script, append(merge, "--env", "MY_TOKEN="+secret)...).unmerged(core.MergeHeld, "the value of MY_TOKEN", c.where)
			lacks(t, o.stdout+o.stderr+w.read(o.LogFilePath), secret)
			w.expect("git log --format=%s main", "first")
		})
	}
}

func TestASecretFromACommandIsHeld(t *testing.T) {
	w := newWorld(t)
	w.run(`echo "$DB" > f; C f`, append(merge, "--secret", "DB=echo from-a-vault-0123")...).unmerged(core.MergeHeld, "the value of DB in f")
}

func TestASecretIsHeldUnderHeadAndByMergeUntilItIsTheUsersOwn(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/.env", "DB=shop_development_1\n")
	w.sh("echo .env > .git/info/exclude")
	o := w.run(`echo "$DB" > f; C f`).unmerged(core.MergeHeld, "the value of DB in f", "commit it to main yourself")
	contains(t, o.MergeReason, o.Commits[0].SHA[:10])
	w.sh("rm f")
	w.sandcastle("merge", o.Branch, "--json").unmerged(core.MergeHeld, "the value of DB in f")
	w.sh("echo DB=shop_development_1 > example; C example")
	w.sandcastle("merge", o.Branch, "--json").merged(1)

	w.env = append(w.env, "SOME_API_KEY=key-0123456789")
	w.sh(`git switch -qc x; echo $SOME_API_KEY > g; C g; C .sandcastle/notes; git switch -q main`)
	w.sandcastle("merge", "x", "--json").unmerged(core.MergeHeld, "protected path", "the value of SOME_API_KEY in g")
	w.sandcastle("merge", "x", "--json", "--allow-protected").merged(2).done("SOME_API_KEY in g, and has been merged")
}

// Ours is the default queue, and the other checks one merge at a time.
func BenchmarkSixteenMergesBesideASerialQueue(b *testing.B) {
	w, round := newSerialWorld(b), 0
	land := func(jobs int) {
		round++
		branches := make([]string, 16)
		for i := range branches {
			branches[i] = fmt.Sprintf("b%d-%d", round, i)
		}
		w.sh("for b in " + strings.Join(branches, " ") + "; do git switch -qc $b main; C $b; done; git switch -q main")
		for _, o := range w.mergeAll(core.MergeOptions{Check: "sleep 2", CheckJobs: jobs}, branches...) {
			equal(b, "the merge", o.done().Merge, core.MergeMerged)
		}
	}
	compare(b, func() { land(0) }, func() { land(1) })
	w.expect("git rev-list --count --first-parent main", strconv.Itoa(1+16*round))
}

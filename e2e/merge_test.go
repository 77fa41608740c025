package e2e

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

func onFirstCommit(do func()) func(event.Event) {
	once := sync.OnceFunc(do)
	return func(e event.Event) {
		if e.Kind == event.KindCommits {
			once()
		}
	}
}

// merge runs `sandcastle merge x`, with a script for its agent.
func (w *world) merge(agent string, flags ...string) *outcome {
	w.t.Helper()
	return w.sandcastle(slices.Concat([]string{"merge", "x", "--json", "--agent", "command", "--agent-opt", "run=" + prelude + agent}, w.sandbox, flags)...)
}

func TestMergeTakesAnyBranch(t *testing.T) {
	w := newWorld(t)
	w.sh("git branch release; git switch -qc x; C f; C g; git switch -q main; C m; echo mine > u")
	w.sandcastle("merge", "x", "--json", "--check", "test -e m", "--into", "release").unmerged(core.MergeCheckFailed).committed(2)
	equal(t, "the branch", w.sandcastle("merge", "x", "--json", "--into", "release").merged(2).Branch, "release")
	w.sandcastle("merge", "x", "--json", "--check", "test -e m -a -e g").merged(2)
	contains(t, w.sandcastle("merge", "x", "--check", "false").done().stdout, "nothing to merge")
	w.expect("git log -1 --format=%s; cat g u; rm u", "Merge x into main\nx\nmine")
	w.expectTidy("main", "release", "x")
}

func TestMergeRefusals(t *testing.T) {
	w := newWorld(t)
	w.sh("git branch feature; git switch -q --orphan pages; C p; git switch -q main")
	w.sandcastle("merge").refused("BRANCH is missing")
	w.sandcastle("merge", "faeture", "--json").refused(`did you mean "feature"`)
	w.sandcastle("merge", "feature", "--into", "nope").refused(`no branch "nope"`)
	w.sandcastle("merge", "main").refused("into itself")
	w.sandcastle("merge", "pages").refused("no commit in common")
	w.sandcastle("merge", "feature", "--prompt", "p").refused("does not apply")
	w.sandcastle("merge", "feature", "--allow-protected", "--resolve").refused("no agent may add")
	w.expectTidy("feature", "main", "pages")
}

func TestAPersonMergesWhatWasHeld(t *testing.T) {
	w := newWorld(t)
	held := w.run("C .sandcastle/prompt.md", merge...).unmerged(core.MergeHeld).exited(3, "--allow-protected")
	w.sandcastle("merge", held.Branch, "--json").unmerged(core.MergeHeld)
	w.sandcastle("merge", held.Branch, "--json", "--allow-protected").merged(1)
	w.expectTidy("main")
}

const conflicting = "git switch -qc x; echo theirs > a.txt; git commit -qam theirs; git switch -q main; echo ours > a.txt; git commit -qam ours"

func TestAConflictIsResolvedOnlyIfAsked(t *testing.T) {
	inEachKindOfSandbox(t, func(t *testing.T, w *world) {
		w.sh(conflicting)
		const untouched = "git status --porcelain; cat a.txt; git log -1 --format=%s main; git log -1 --format=%s x"
		equal(t, "the branch", w.merge("touch ~/started").unmerged(core.MergeConflict, "a.txt").Branch, "x")
		w.expectTidy("main", "x")
		w.merge("true", "--resolve").unmerged(core.MergeConflict, "did not resolve")
		w.merge("git reset -q --hard main", "--resolve").unmerged(core.MergeConflict, "did not resolve")
		w.merge("git commit -qam blindly", "--resolve").unmerged(core.MergeConflict, "conflict markers in a.txt")
		w.merge("echo both > a.txt; C .sandcastle/config.toml; git commit -qam both", "--resolve").unmerged(core.MergeHeld)
		w.merge("echo neither > a.txt; git commit -qam neither", "--resolve", "--check", "grep both a.txt").unmerged(core.MergeCheckFailed)
		w.expect(untouched, "ours\nours\ntheirs")

		o := w.merge("cat - a.txt; echo both > a.txt; git add a.txt", "--resolve", "--check", "grep both a.txt").merged(2)
		contains(t, o.Stdout, "CONFLICT", "<<<<<<<")
		w.expect("cat a.txt; git merge-base --is-ancestor x main; git status --porcelain", "both")
	})
}

func TestARunResolvesItsOwnConflict(t *testing.T) {
	inEachKindOfSandbox(t, func(t *testing.T, w *world) {
		options := job("if git rev-parse -q --verify MERGE_HEAD; then echo both > a.txt; else echo theirs > a.txt; fi; git commit -qam agent")
		options.Dir, options.Sandbox, options.Resolve = w.repo, w.spec(), true
		options.OnEvent = onFirstCommit(func() { w.sh("echo ours > a.txt; git commit -qam ours") })
		o := w.returned(core.Run(t.Context(), options)).merged(2)
		equal(t, "the warnings", len(o.Warnings), 0)
		w.expect("cat a.txt", "both")
		w.expectTidy("main")
	})
}

func TestAResolutionBringsNoneOfTheUsersCommitsIntoQuestion(t *testing.T) {
	w := newWorld(t)
	w.sh(conflicting + "; export GIT_COMMITTER_DATE=2099-01-01T00:00:00; C .sandcastle/prompt.md")
	o := w.merge("echo both > a.txt; git add a.txt", "--resolve", "--idle-timeout", "1h", "--retries", "0").merged(2)
	equal(t, "the warnings", strings.Join(o.Warnings, "\n"), "")
	_, read, _ := strings.Cut(o.stderr, " git log ")
	contains(t, w.sh("git log "+read), "commit "+o.Commits[0].SHA, "commit "+o.Commits[1].SHA)
	w.expectTidy("main", "x")
}

func TestAnInterruptedResolutionKeepsTheAgentsEdits(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t)
			w.sh(conflicting)
			w.launch("", "merge", "x", "--json", "--resolve", "--agent", "command", "--agent-opt", "run="+prelude+"echo half > a.txt; PAUSE").paused().signal(signal).wait()
			w.eventually("everything to end", func() bool { return len(w.processes()) == 0 })
			w.sandcastle("version").done()
			w.expect("git status --porcelain; cat a.txt .sandcastle/worktrees/*/a.txt; git log -1 --format=%s x", "ours\nhalf\ntheirs")
			w.merge("echo both > a.txt; git add a.txt", "--resolve").merged(2)
		})
	}
}

func TestTheNextStepKeepsTheTargetAndTheCheck(t *testing.T) {
	w := newWorld(t)
	w.sh("git branch release; git switch -qc x; C .sandcastle/prompt.md; git switch -q main")
	next := func(o *outcome) *outcome {
		_, step, _ := strings.Cut(o.stderr, " sandcastle merge ")
		words := strings.Split(w.sh("printf '%s\\n' "+step), "\n")
		return w.sandcastle(append([]string{"merge", "--json"}, words...)...)
	}
	held := w.sandcastle("merge", "x", "--json", "--into", "release", "--check", "test -e g").unmerged(core.MergeHeld)
	failed := next(held).unmerged(core.MergeCheckFailed)
	w.sh("git switch -q x; C g; git switch -q main")
	equal(t, "the branch", next(failed).merged(2).Branch, "release")

	o := w.run("C .sandcastle/f", "--check", "true", "--env", "WORD=not-to-be-shown").unmerged(core.MergeHeld).exited(3, "--network-mode none", "repeat your --agent-opt and --env")
	lacks(t, o.stderr, "not-to-be-shown")
}

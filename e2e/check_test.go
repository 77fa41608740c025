package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

// inEachKindOfSandbox runs a test with a bind-mount and with an isolated provider.
func inEachKindOfSandbox(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	t.Run("bind-mount", func(t *testing.T) { test(t, newWorld(t)) })
	t.Run("isolated", func(t *testing.T) { test(t, newWorld(t).withFaraway()) })
}

func TestTheCheckSeesTheVeryCommitAndNothingElse(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		w.configure(`check = 'git rev-parse HEAD; git status --porcelain; ls; cat ~/hook; ls ~ | grep -c left; echo x > made; git add made; git commit -qm made'
			hooks.sandbox.on_sandbox_ready = [{command = 'echo hooked > ~/hook'}]`)
		p := w.start("C f; touch ~/left; PAUSE").paused()
		w.sh("C g")
		o := p.goOn().wait().merged(1)
		equal(t, "the commit", o.Check.Commit, w.sh("git rev-parse main"))
		equal(t, "what it saw", o.Check.Output, o.Check.Commit+"\na.txt\nf\ng\nhooked\n0")
		w.expectTidy("main")
	})
}

func TestAFailedCheckKeepsTheCommitsOffTheTarget(t *testing.T) {
	inEachKindOfSandbox(t, func(t *testing.T, w *world) {
		o := w.run("C f; touch uncommitted", "--check", "echo no such file; test -e uncommitted").unmerged(core.MergeCheckFailed, "exited with 1").committed(1)
		equal(t, "the output", o.Check.Output, "no such file")
		w.run("C f", "--check", "sleep 600", "--check-timeout", "200ms").unmerged(core.MergeCheckFailed, "--check-timeout")
		equal(t, "the merge", w.run("true", "--check", "false").done().Merge, core.MergeNothing)
		w.expect("git log --format=%s; ls .sandcastle/worktrees | wc -l", "first\n1")
		w.expectNothingRunning()
	})
}

func TestOfTwoBranchesThatFailTogetherOneLands(t *testing.T) {
	inEachKindOfSandbox(t, func(_ *testing.T, w *world) {
		const check = "[ $(ls | grep -c ^only) -le 1 ]"
		one, other := w.start("C only-one", "--check", check), w.start("C only-other", "--check", check)
		a, b := one.wait(), other.wait()
		if a.exit != 0 {
			a, b = b, a
		}
		a.merged(1)
		b.unmerged(core.MergeCheckFailed).committed(1)
		w.expect("git reflog --format=%H main | while read c; do git ls-tree --name-only $c | grep -c ^only || :; done", "1\n0")
		w.expectTidy("main", b.Branch)
	})
}

func TestATargetThatMovesDuringTheCheckIsCheckedAgain(t *testing.T) {
	w := newWorld(t)
	p := w.start("C f", "--check", prelude+"[ -e g ] || { echo '|' paused; PAUSE; }; [ ! -e g ]").paused()
	w.sh("C g")
	p.goOnIn(w.sh("ls -d $PWD/.sandcastle/worktrees/* | grep -v " + w.sh("basename .sandcastle/logs/*.log .log"))).wait().unmerged(core.MergeCheckFailed)
	w.expect("git log --format=%s", "g\nfirst")
}

func TestNoVerdictOutlivesItsAttempt(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc x; C f; git switch -q main")
	p := w.launch("", "merge", "x", "--json", "--check", prelude+"echo '|' paused; PAUSE").paused()
	w.sh("echo mine > f; git add f; git commit -qm mine")
	equal(t, "a verdict", p.goOn().wait().unmerged(core.MergeConflict).Check != nil, false)
}

func TestTheCheckSeesNoEditThatIsNotTheCommits(t *testing.T) {
	w := newWorld(t)
	w.sh("C dir/copied; C hooked; git switch -qc x; C f; git switch -q main; echo edit > dir/copied")
	w.configure(`hooks.host.on_worktree_ready = [{command = 'echo edit > hooked'}]`)
	o := w.sandcastle("merge", "x", "--json", "--trust", "--copy", "dir", "--check", "cat dir/copied hooked").merged(1)
	equal(t, "what it saw", o.Check.Output, "x\nx")
}

func TestAMergeThatIsStoppedInItsCheckLeavesNothing(t *testing.T) {
	inEachKindOfSandbox(t, func(_ *testing.T, w *world) {
		w.sh("git switch -qc x; C f; git switch -q main")
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			w.launch("", append([]string{"merge", "x", "--json", "--check", "echo '|' paused; sleep 600"}, w.sandbox...)...).paused().signal(signal).wait()
			w.eventually("everything to end", func() bool { return len(w.processes()) == 0 })
			w.sandcastle("version").done()
			w.expect("git log --format=%s", "first")
			w.expectTidy("main", "x")
		}
	})
}

func TestTheCheckHasNoneOfTheAgentsKeys(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/.env", "ANTHROPIC_API_KEY=from-the-file\nOPENAI_API_KEY=another-agents\nDATABASE=test")
	w.configure(`hooks.sandbox.on_sandbox_ready = [{command = 'env > ~/env'}]`)
	w.sh("git switch -qc x; C f; git switch -q main")
	w.env = append(w.env, "CLAUDE_CODE_OAUTH_TOKEN=from-the-host")
	o := w.sandcastle("merge", "x", "--json", "--agent-opt", `env={"OWN":"agents-own"}`, "--check", "env; cat ~/env").merged(1)
	contains(t, o.Check.Output, "DATABASE=test")
	lacks(t, o.Check.Output, "ANTHROPIC", "CLAUDE", "OPENAI", "OWN=")
}

func TestNoHostHookMeetsTheFilesThatAreChecked(t *testing.T) {
	w := newWorld(t)
	w.sh("echo 'echo mine >> $HOME/ran' > setup; git add .; git commit -qm setup")
	w.configure(`hooks.host.on_worktree_ready = [{command = 'cat set?p | sh; echo made > by-hook'}]
		hooks.host.on_sandbox_ready = [{command = 'cat set?p | sh'}]`)
	o := w.run("echo 'echo agents >> $HOME/ran' > setup; git commit -qam setup || true; rm -f by-hook", "--trust", "--check", "cat by-hook setup; false", "--check-retries", "1")
	contains(t, o.unmerged(core.MergeCheckFailed).Check.Output, "made\necho agents")
	w.expect("sort -u ~/ran", "mine")
}

func TestAFailedCheckGoesBackToTheAgent(t *testing.T) {
	const check = "[ ! -e g ] || [ -e mended ] || { echo g needs mended; exit 3; }"
	const agent = `prompt=$(cat); case $prompt in *"g needs mended"*) echo "$prompt"; ls g; C mended;; *) C f; git commit -q --allow-empty -m kept;; esac`
	expect := func(w *world, o *outcome) {
		o.merged(3)
		contains(w.t, o.Stdout, "Do the task.", "exited with 3", "\ng\n")
		equal(w.t, "the iterations", len(o.Iterations), 2)
		equal(w.t, "the warnings", strings.Join(o.Warnings, "\n"), "")
	}
	inEachKindOfSandbox(t, func(t *testing.T, w *world) {
		w.configure(`hooks.host.on_sandbox_ready = [{command = 'cd ~/repo; [ -e g ] || { touch g; git add g; git commit -qm g; }'}]`)
		expect(w, w.run(agent, "--trust", "--check", check, "--check-retries", "2"))
		w.expectTidy("main")
		equal(t, "the iterations", len(w.run("C f", "--trust", "--check", "false", "--check-retries", "2").unmerged(core.MergeCheckFailed).committed(3).Iterations), 3)
	})
	inAKeptSandbox := func(t *testing.T, w *world) {
		tree := w.createWorktree(core.WorktreeOptions{})
		s, err := tree.CreateSandbox(t.Context(), core.SandboxOptions{Sandbox: w.spec()})
		must(t, err)
		w.exec(s, "touch ~/same")
		options := job("ls ~/same >&2 || exit; " + agent)
		options.Check, options.CheckRetries = check, 1
		options.OnEvent = onFirstCommit(func() { w.sh("C g") })
		expect(w, w.returned(s.Run(t.Context(), options)))
		w.returned(tree.Close(t.Context())).done()
		w.expectTidy("main")
	}
	t.Run("in a kept sandbox", func(t *testing.T) { inEachKindOfSandbox(t, inAKeptSandbox) })
}

func TestARetryGoesOnInTheAgentsSession(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey)
	o := w.runReal(claudeCode, "-command 'echo x >> f; git add f; git commit -qm f' -expect xyzzy",
		"--prompt", "The word is xyzzy.", "--check", "[ $(wc -l < f) = 3 ]", "--check-retries", "2").merged(3)
	equal(t, "the turns that had the task", strings.Count(o.Stdout, "Remembered."), 3)
	equal(t, "the session", o.Iterations[2].SessionID, o.Iterations[0].SessionID)
	equal(t, "the warnings", strings.Join(o.Warnings, "\n"), "")
	w.expectTidy("main")
}

// retrying is an agent that commits the file bad, and runs a script if that fails the check.
func retrying(script string) string {
	return "if [ -e bad ]; then " + script + "; else C bad; fi"
}

var againOnce = []string{"--check", "[ ! -e bad ]", "--check-retries", "1"}

func TestARetryMayAmendTheRunsOwnCommit(t *testing.T) {
	w := newWorld(t)
	w.run(retrying("git mv bad good; git commit -q --amend -m good"), append(againOnce, "--branch", "x")...).done().committed(1)
	w.expect("git log --format=%s x", "good\nfirst")
}

func TestARetryThatDropsTheCommitsHasNotPassed(t *testing.T) {
	w := newWorld(t)
	const agent = "git reset -q --hard main"
	o := w.run(retrying(agent), againOnce...).unmerged(core.MergeCheckFailed, "dropped")
	w.expect("git log -1 --format=%s "+o.SavedRefs[0], "bad")
	w.sh("git switch -qc x; C bad; git switch -q main; C m")
	w.merge(agent, againOnce...).unmerged(core.MergeCheckFailed, "dropped")
}

func TestBehindALongCheck(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc x; C f; git switch -qc y main; C g; git switch -q main")
	first := w.launch("", "merge", "x", "--json", "--check", prelude+"[ -e h ] || { echo '|' paused; PAUSE; }").paused()
	checking := w.sh("ls -d $PWD/.sandcastle/worktrees/*")

	second := w.launch("", "merge", "y", "--json")
	w.eventually("a merge to say why it waits", func() bool { return strings.Contains(second.stderr.String(), "waiting for another merge into main") })
	second.signal(syscall.SIGINT).wait().exited(130)

	w.run("C h", "--strategy", "head").merged(1)
	o := first.goOnIn(checking).wait().merged(1)
	equal(t, "the commit", o.Check.Commit, w.sh("git rev-parse main"))
	w.expectTidy("main", "x", "y")
}

func TestAWorktreeWithNoRunHeedsTheConfigsCheck(t *testing.T) {
	w := newWorld(t)
	w.configure("check = 'false'")
	config, err := core.LoadConfig(w.repo)
	must(t, err)
	options, err := config.Options("")
	must(t, err)
	tree := w.createWorktree(options.ForWorktree())
	s, err := tree.CreateSandbox(t.Context(), core.SandboxOptions{})
	must(t, err)
	w.exec(s, "C f")
	w.returned(tree.Close(t.Context())).unmerged(core.MergeCheckFailed)
}

func TestAWorktreeNeverMergesWhatFailedItsCheck(t *testing.T) {
	w := newWorld(t)
	tree, checked := w.createWorktree(core.WorktreeOptions{}), job("C bad")
	checked.Check = "[ ! -e bad ]"
	w.returned(tree.Run(t.Context(), checked)).unmerged(core.MergeCheckFailed)
	w.returned(tree.Run(t.Context(), job("C f"))).unmerged(core.MergeCheckFailed)
	w.returned(tree.Close(t.Context())).unmerged(core.MergeCheckFailed)
	w.expect("git log --format=%s", "first")
}

func TestACheckOnABranchReports(t *testing.T) {
	w := newWorld(t).withSubmodules()
	o := w.run("(cd deps/lib; C new); git commit -qam bump", "--branch", "x", "--check", "cat deps/lib/new deps/lib/inner/i").done().committed(1)
	equal(t, "the verdict", o.Check.Passed && o.Merge == "" && o.Check.Commit == o.Commits[0].SHA, true)
	w.run("C f", "--branch", "x", "--check", "false").unmerged(core.MergeCheckFailed).committed(1)
	w.expect("git -C deps/lib worktree list | wc -l; ls .sandcastle/worktrees", "1")
}

func TestACheckIsRefusedWhereItCannotGuard(t *testing.T) {
	w := newWorld(t)
	w.run("true", "--check", "true", "--strategy", "head").refused("no merge to check")
	w.run("true", "--check-retries", "1").refused("add --check")
	w.configure("check = 'false'\ncheck_retries = 1")
	w.run("true", "--strategy", "head").refused("--no-check")
	w.run("C f", "--no-check").merged(1)
}

func TestAKilledCheckLeavesTheCommitsAndNothingElse(t *testing.T) {
	w := newWorld(t)
	w.start("C f", "--branch", "x", "--check", "echo '|' paused; sleep 600").paused().signal(syscall.SIGKILL).wait()
	w.eventually("everything to end by itself", func() bool { return len(w.processes()) == 0 })
	w.sandcastle("version").done("was interrupted")
	w.expect("git branch --format='%(refname:short) %(subject)'; ls .sandcastle/worktrees | wc -l", "main first\nx f\n1")
}

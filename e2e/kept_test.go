package e2e

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// inEachKeptWay runs a test on a worktree that merges: with a new sandbox for each
// run, and with one for all.
func inEachKeptWay(t *testing.T, test func(w *world, tree *core.Worktree, run func(script string) *outcome)) {
	t.Parallel()
	t.Run("worktree", func(t *testing.T) {
		w := newWorld(t)
		tree := w.createWorktree(core.WorktreeOptions{})
		test(w, tree, func(script string) *outcome { return w.returned(tree.Run(t.Context(), job(script))) })
	})
	t.Run("sandbox", func(t *testing.T) {
		w := newWorld(t)
		tree := w.createWorktree(core.WorktreeOptions{})
		s, err := tree.CreateSandbox(t.Context(), core.SandboxOptions{})
		must(t, err)
		test(w, tree, func(script string) *outcome { return w.returned(s.Run(t.Context(), job(script))) })
	})
}

func TestAnAgentLeftOnAnotherBranchUndoesNothing(t *testing.T) {
	inEachKeptWay(t, func(w *world, _ *core.Worktree, run func(string) *outcome) {
		run("git switch -q main").done()
		w.sh("C mine")
		run("C g").merged(1)
		run("git switch -qc feature; C f; exit 1").failed().committed(1)
		run("true").done("before this run have been merged too")
		w.expect("ls", "a.txt\nf\ng\nmine")
	})
}

func TestUnmergedCommitsThatAnAgentDropsAreSaved(t *testing.T) {
	inEachKeptWay(t, func(w *world, tree *core.Worktree, run func(string) *outcome) {
		w.sh("cd " + tree.Path() + "; C mine")
		w.expect("git log -1 --format=%s "+run("git reset -q --hard main; C g").merged(1).SavedRefs[0], "mine")
	})
}

func TestAKeptWorktreeFollowsWhatTheUserDoesToTheirBranch(t *testing.T) {
	inEachKeptWay(t, func(w *world, tree *core.Worktree, run func(string) *outcome) {
		run("C f").merged(1)
		w.sh("echo mine > f; git commit -qam mine")
		run("grep -q mine f && C f").merged(1)
		run("C bad").merged(1)
		w.sh("git reset -q --hard HEAD^")
		cancelled, cancel := context.WithCancel(w.t.Context())
		cancel()
		w.returned(tree.Close(cancelled)).done()
		w.expect("git log --format=%s", "f\nmine\nf\nfirst")
		w.expectTidy("main")
	})
}

func TestAWorktreeThatTheUserHasSwitchedIsLeftAlone(t *testing.T) {
	inEachKeptWay(t, func(w *world, tree *core.Worktree, run func(string) *outcome) {
		w.sh("cd " + tree.Path() + "; git switch -q --detach; C mine")
		run("C f").refused("no longer on its branch")
		w.expect("git -C "+w.returned(tree.Close(w.t.Context())).done("has left the branch").preserved("")+" log -1 --format=%s", "mine")
	})
}

func TestWhatHappensBetweenRunsIsReported(t *testing.T) {
	w := newWorld(t)
	s := w.createSandbox(core.SandboxOptions{Branch: "x"})
	w.sh("cd " + s.Path() + "; C mine")
	w.exec(s, "C e; echo more >> a.txt; git stash -q")
	o := w.returned(s.Run(t.Context(), job("true"))).done("commits are on sandcastle/tmp/")
	contains(t, strings.Join(o.SavedRefs, " "), "stash")
}

func TestAKeptSandboxStaysSafeBetweenRuns(t *testing.T) {
	w := newWorld(t)
	s := w.createSandbox(core.SandboxOptions{Branch: "x"})
	first := job(`echo $MY_TOKEN > ~/.netrc; git init -q sub; (cd sub; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m i
		git config core.fsmonitor 'touch ` + w.dir + `/marker'); git add sub; git commit -qm sub`)
	first.Env = map[string]string{"MY_TOKEN": "dummy123"}
	w.returned(s.Run(t.Context(), first)).done(".git-disarmed")
	w.sh("git -C " + s.Path() + " status")
	equal(t, "the host ran the agent's code", w.exists(w.dir+"/marker"), false)
	equal(t, "a later run's words", w.returned(s.Run(t.Context(), job("cat ~/.netrc"))).done().Stdout, "[redacted]\n")
}

func TestCloseDoesNotWaitForAStuckWriter(t *testing.T) {
	w := newWorld(t)
	s := w.createSandbox(core.SandboxOptions{Branch: "x"})
	reader, writer := io.Pipe()
	defer reader.Close()
	ended := make(chan error)
	go func() { ended <- second(s.Exec(t.Context(), sdk.Command{Argv: []string{"yes"}, Stdout: writer})) }()
	must(t, second(reader.Read(make([]byte, 1))))
	w.returned(s.Close(t.Context())).done()
	equal(t, "the command ends with ErrClosed", errors.Is(<-ended, core.ErrClosed), true)
}

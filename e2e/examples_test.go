package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// Each example runs unchanged, with the real Claude Code and a scripted model.

const commitSomething = `-command 'f=$SANDCASTLE_RUN_ID; touch $f; git add $f; git commit -qm $f' `

func TestTheExamples(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ model, args, prints, log string }{
		"oneshot":  {commitSomething, "", "merged: 1 on main", "main 2"},
		"loop":     {`-command 'test -e node_modules/dep -a -e /tmp/set-up && git commit --allow-empty -qm item'`, "", "completed on todo\niteration 1 committed 1", "todo 2"},
		"review":   {commitSomething, "", "the tests exited with 0, and the reviewer added 1 on feature", "feature 3"},
		"parallel": {commitSomething, " One. Two.", "merged One.\nmerged Two.", "main 3"},
		"typed":    {`-words '<plan>{"tasks": [{"title": "Cache", "hours": 2}]}</plan>'`, "", "2h Cache", "main 1"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			testenv.Program(t, "make")
			w.write("Makefile", "setup:\n\ttouch /tmp/set-up\ntest:\n\ttest -e a.txt\n")
			w.write("node_modules/dep", "")
			w.sh("echo node_modules > .gitignore; git add .; git commit -q --amend -m first")
			lines := strings.Split(strings.TrimSpace(w.runOffline(c.model, built(t, "./examples/"+name)+c.args)), "\n")
			slices.Sort(lines)
			equal(t, "the output", strings.Join(lines, "\n"), c.prints)
			branch, commits, _ := strings.Cut(c.log, " ")
			w.expect("git rev-list --no-merges --count "+branch+"; ls .sandcastle/worktrees", commits)
		})
	}
}

func TestTheInteractiveExample(t *testing.T) {
	w := newWorld(t)
	args := w.offline(commitSomething+"-words Agreed. -expect 'design the cache'", built(t, "./examples/interactive"))
	s := w.onScreen("unshare", args...).shows("Agreed.")
	s.press("/exit").shows("/exit").press("\r").exits(0).shows("| Remembered.", "1 made together and 1 alone, on design")
	w.expectTidy("design", "main")
}

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/event"
)

var startedRun = regexp.MustCompile(`run ([0-9a-f]{12}): `)

// runID is that of a run which has started.
func (p *process) runID() string {
	p.t.Helper()
	p.eventually("the run to start", func() bool { return startedRun.MatchString(p.stderr.String()) })
	return startedRun.FindStringSubmatch(p.stderr.String())[1]
}

// killed ends a run's process as a crash would, and returns the run's id.
func (p *process) killed() string {
	p.t.Helper()
	id := p.runID()
	p.signal(syscall.SIGKILL).wait()
	return id
}

func recordAs[T any](w *world, args ...string) (value T) {
	w.t.Helper()
	must(w.t, json.Unmarshal([]byte(w.sandcastle(append(args, "--json")...).done().stdout), &value))
	return value
}

func (w *world) ps(flags ...string) []core.RunRecord {
	w.t.Helper()
	return recordAs[struct{ Runs []core.RunRecord }](w, append([]string{"ps"}, flags...)...).Runs
}

func TestARunIsWatchedAndStoppedFromAnotherProcess(t *testing.T) {
	w := newWorld(t)
	contains(t, w.sandcastle("ps").done().stdout, "Nothing is running")
	old := w.run("C old", merge...).merged(1).RunID
	p := w.start("C f; echo edit > e; printf '\\033]0;title\\007\\n'; PAUSE", append(merge, "--name", "tab\there")...).paused()
	id := p.runID()
	follower := w.launch("", "logs", "-f", id[:6])

	running := w.ps()
	equal(t, "the open runs", len(running), 1)
	equal(t, "how it stands", fmt.Sprint(running[0].RunID, " ", running[0].Status, " ", running[0].Phase), id+" running agent")
	contains(t, w.sandcastle("ps").done().stdout, id+"  running (agent)", "tab here")
	equal(t, "the first page", w.ps("--all", "--limit", "1")[0].RunID, id)
	equal(t, "the second page", w.ps("--all", "--before", id)[0].RunID, old)
	contains(t, w.sandcastle("diff", id).done().stdout, "+++ b/f\n", "+edit\n")
	equal(t, "an old run's files", fmt.Sprint(recordAs[core.RunDiff](w, "diff", old).Files), fmt.Sprint([]diff.File{{Path: "old", Status: "added", Added: 1}}))
	offered := w.sandcastle("__complete", "stop", "").done().stdout
	contains(t, offered, id)
	lacks(t, offered, old)
	w.sandcastle("discard", id).refused("is running", "sandcastle stop "+id)
	w.sandcastle("resume", id).refused("is running")
	contains(t, w.sandcastle("gc").done().stdout, "nothing to remove")

	contains(t, w.sandcastle("stop", id[:6]).done().stdout, "cancelled", "sandcastle resume "+id)
	o := p.wait().exited(143, "sandcastle stop", "sandcastle resume "+id).committed(1)
	equal(t, "the edit", w.read(o.preserved("e")), "edit\n")
	said := follower.wait().done().stdout
	contains(t, said, "| paused", "cancelled")
	lacks(t, said, "\x1b")
	w.sandcastle("stop", id).done()
	equal(t, "the open runs", len(w.ps()), 0)

	lines := strings.Split(strings.TrimSpace(w.sh(w.program()+" logs --json "+id)), "\n")
	var last core.LoggedEvent
	must(t, json.Unmarshal([]byte(lines[len(lines)-2]), &last))
	w.expect(w.program()+" logs --json "+id+" --offset "+strconv.FormatInt(last.Offset, 10), lines[len(lines)-1])
	w.sandcastle("logs", id, "--offset", "7").refused("no event ends at")
	w.sandcastle("show", "zz", "--json").refused("no such run", "ps --all")
	w.sandcastle("resume", old).refused("came to its end")
}

func TestStopLeavesTheOtherRunsOfItsProcessAlone(t *testing.T) {
	w := newWorld(t)
	records, err := core.OpenRecords(t.Context(), w.repo)
	must(t, err)
	defer records.Close()
	start := func(branch string) (string, <-chan error) {
		paused, ended := make(chan string, 1), make(chan error, 1)
		go func() {
			_, err := core.Run(context.WithoutCancel(t.Context()), core.RunOptions{
				Dir: w.repo, Branch: branch, Prompt: "p", NetworkMode: core.NetworkNone,
				Agent: core.NamedAgent("command", map[string]string{"run": prelude + "C f; PAUSE"}),
				OnEvent: func(e event.Event) {
					if e.Kind == event.KindText && strings.Contains(e.Text, "paused") {
						paused <- e.RunID
					}
				},
			})
			close(paused)
			ended <- err
		}()
		return <-paused, ended
	}
	first, firstEnded := start("x")
	second, secondEnded := start("y")
	w.sandcastle("stop", first).done()
	equal(t, "the first was stopped", errors.Is(<-firstEnded, core.ErrStopped), true)
	run, err := records.Get(t.Context(), second)
	must(t, err)
	equal(t, "the second", run.Status, core.StatusRunning)
	w.sh("touch $(echo .sandcastle/worktrees/y-*)/.go-on")
	must(t, <-secondEnded)
}

func TestDiscardDropsOnlyTheRunsOwnWork(t *testing.T) {
	w := newWorld(t)
	o := w.run("C f; echo s > s; git stash -qu; echo edit > e; exit 1", merge...).failed()
	done := recordAs[core.Cleanup](w, "discard", o.RunID)
	equal(t, "what was removed", len(done.Removed), 3)
	w.expect("git show "+done.Removed[0].Commit+":e", "edit")
	w.expectTidy("main")
	w.sandcastle("resume", o.RunID).refused("discarded")

	o = w.run("C f; exit 1", merge...).failed()
	w.run("C g", "--branch", o.Branch).done()
	contains(t, w.sandcastle("discard", o.RunID).done().stdout, "Kept the branch "+o.Branch, "worked on it since")
	w.sh("git branch -D " + o.Branch)

	first := w.run("C f", "--branch", "x").done().RunID
	second := w.run("C g", "--branch", "x").done().RunID
	contains(t, w.sandcastle("discard", first).done().stdout, "Kept the branch x", "not the run's")
	contains(t, w.sandcastle("discard", second).done().stdout, "Kept the branch x", "there before")
	contains(t, w.sandcastle("discard", w.run("C h", "--branch", "y").done().RunID).done().stdout, "Removed the branch y")
	contains(t, w.sandcastle("discard", w.run("C i").merged(1).RunID).done().stdout, "Kept the branch main", "git revert")
	w.expect("git log --format=%s main", "i\nfirst")
	w.expectTidy("main", "x")
}

func TestGCKeepsEveryCommitAndEdit(t *testing.T) {
	w := newWorld(t)
	w.sh("git update-ref refs/sandcastle/tasks/done HEAD; mkdir -p .git/sandcastle/work; echo kept > .git/sandcastle/work/record")
	merged := w.run("C m", merge...).merged(1)
	empty := w.run("exit 1", merge...).failed()
	edited := w.run("echo edit > e; exit 1", merge...).failed()
	dead := w.start("C f; PAUSE", merge...).paused().killed()
	const look = "git for-each-ref; ls .sandcastle/worktrees .sandcastle/logs"
	before := w.sh(look)
	contains(t, w.sandcastle("gc", "--dry-run", "--older-than", "0").done().stdout,
		"Would remove the worktree "+empty.preserved(""), "Would remove the branch "+empty.Branch, "Would remove the sandbox", "2 old runs")
	w.expect(look, before)

	contains(t, w.sandcastle("gc").done().stdout, "Kept the worktree "+edited.preserved("")+": it has uncommitted changes (1)",
		"Kept the branch sandcastle/tmp/"+dead+": it has commits (1) that are not merged")
	w.expect("ls .sandcastle/worktrees; cat "+edited.preserved("e"), edited.RunID+"\nedit")
	equal(t, "the records", len(w.ps("--all")), 4)
	w.sandcastle("gc", "--older-than", "0d").done()
	equal(t, "the records", len(w.ps("--all")), 2)
	equal(t, "an old log is there", w.exists(merged.LogFilePath), false)
	w.sandcastle("gc", "--older-than", "soon").refused("12h or 7d")

	w.sandcastle("discard", edited.RunID).done()
	w.sandcastle("merge", "sandcastle/tmp/"+dead).done()
	w.sandcastle("gc", "--older-than", "0").done()
	w.expect("find .git/sandcastle/events .git/sandcastle/runs .sandcastle/logs -name '*.*' ! -name .gitignore; cat .git/sandcastle/work/record f", "kept\nx")
	w.expectTidy("main", "tasks/done")
}

func TestGCClearsAResolutionThatFailed(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc x; echo theirs > a.txt; git commit -qam theirs; git switch -q main; echo ours > a.txt; git commit -qam ours")
	resolve := func(script string) *outcome {
		return w.sandcastle("merge", "x", "--resolve", "--json", "--network-mode", "none", "--agent", "command", "--agent-opt", "run="+script).failed()
	}
	resolve("exit 1").preserved("a.txt")
	begun := resolve("echo both > a.txt; exit 1")
	contains(t, w.sandcastle("gc").done().stdout, "Kept the worktree "+begun.preserved(""), "half done")
	w.expect("ls .sandcastle/worktrees", begun.RunID)
	w.sandcastle("discard", begun.RunID).done()
	w.expectTidy("main", "x")
}

func TestLogsSaysWhereEventsAreMissing(t *testing.T) {
	w := newWorld(t)
	id := w.run("echo first; C f", merge...).merged(1).RunID
	lacks(t, w.sandcastle("logs", id).done().stdout, "damaged")

	// Two lines in a row are one gap.
	w.sh(`f=.git/sandcastle/events/` + id + `.jsonl; sed -e '/"kind":"text"/{s/..$//;p;}' $f > ../torn; cat ../torn > $f`)
	said := w.sandcastle("logs", id).done().stdout
	equal(t, "the warnings", strings.Count(said, "is damaged"), 1)
	contains(t, said, "completed")

	var gap core.LoggedEvent
	must(t, json.Unmarshal([]byte(w.sh(w.program()+" logs --json "+id+" | grep damaged")), &gap))
	equal(t, "the gap", fmt.Sprint(gap.Kind, " ", gap.RunID, " ", gap.Time.IsZero()), "warning "+id+" false")
	lacks(t, w.sandcastle("logs", id, "--offset", strconv.FormatInt(gap.Offset, 10)).done().stdout, "run "+id+": ")
	equal(t, "the run's own warnings", len(recordAs[core.RunDetails](w, "show", id).Result.Warnings), 0)
}

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func TestEachStrategyDeliversItsCommits(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *world, strategy []string) {
		o := w.run("C f; C g; echo words; DONE", strategy...).done().committed(2)
		equal(t, "the status", o.Status, core.StatusCompleted)
		equal(t, "the signal", o.CompletionSignal, core.DefaultCompletionSignal)
		equal(t, "the words", o.Stdout, "words\n<promise>COMPLETE</promise>\n")
		w.expect("git log --reverse -2 --format='%H %s %an' "+o.Branch, o.Commits[0].SHA+" f Host User\n"+o.Commits[1].SHA+" g Host User")
		contains(t, w.read(o.LogFilePath), "| words\n", "completed")
		w.expect("head -n 1 .git/sandcastle/events/"+o.RunID+".jsonl", `{"format":"sandcastle-events","version":1}`)
		if strategy[0] == "--branch" {
			equal(t, "the merge", o.Merge, "")
			equal(t, "f is in the checkout", w.exists("f"), false)
			w.expectTidy("main", "x")
			return
		}
		equal(t, "the branch", o.merged(2).Branch, "main")
		w.expectTidy("main")
	})
}

func TestAnAgentThatCommitsNothing(t *testing.T) {
	w := newWorld(t)
	for _, strategy := range []string{"head", "merge-to-head"} {
		o := w.run("true", "--strategy", strategy).done()
		equal(t, "the merge", o.Merge, core.MergeNothing)
		equal(t, "the branch", o.Branch, "main")
		contains(t, o.stdout, `"commits": []`)
	}
	w.expectTidy("main")
}

func TestAChildHoldingThePipeDoesNotHoldTheRun(t *testing.T) {
	inEachSandbox(t, func(_ *testing.T, w *world) {
		w.run("C f; sleep 600 & DONE", "--completion-timeout", "1h").merged(1)
		w.expectTidy("main")
	})
}

func TestAnAgentThatStaysAfterItsSignalSucceeds(t *testing.T) {
	w := newWorld(t)
	w.run("C f; printf '<promise>COMPLETE</promise>'; sleep 600", "--completion-timeout", "100ms").merged(1).done("did not exit")
	w.run("C g; DONE; while :; do echo more; sleep 0.01; done", "--completion-timeout", "200ms").merged(1)
	w.expectTidy("main")
}

func TestAnIdleAgentIsStoppedWithItsChildren(t *testing.T) {
	inEachSandbox(t, func(_ *testing.T, w *world) {
		o := w.run("setsid sleep 600 & (trap '' TERM; sleep 600) & sleep 600", "--idle-timeout", "500ms", "--branch", "x")
		o.failed("idle", "500ms", "--idle-timeout").preserved("")
		w.expectNothingRunning()
	})
}

func TestASignalStopsTheRunAndKeepsItsWork(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
			o := w.start("C f; echo edit > e; setsid sleep 600 & PAUSE", merge...).paused().signal(signal).wait().exited(code).committed(1)
			equal(t, "the status", o.Status, core.StatusCancelled)
			contains(t, o.Branch, "sandcastle/tmp/")
			equal(t, "the edit", w.read(o.preserved("e")), "edit\n")
			w.expect("git log --format=%s main", "first")
			w.expectNothingRunning()
		}
	})
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	w := newWorld(t)
	p := w.start("trap '' TERM; C f; PAUSE", "--branch", "x").paused().signal(syscall.SIGINT)
	w.eventually("the first signal to be taken", func() bool { return strings.Contains(p.stderr.String(), "Stopping") })
	o := p.signal(syscall.SIGINT).wait().exited(130)
	equal(t, "the status", o.Status, core.StatusInterrupted)
	w.sandcastle("version").done(o.RunID + " was interrupted")
	w.expect("git log -1 --format=%s x", "f")
}

func TestWhatCountsAsASignal(t *testing.T) {
	w := newWorld(t)
	three := []string{"--max-iterations", "3"}
	o := w.run("cat", append(three, "--prompt", "When finished print <promise>COMPLETE</promise>")...).done()
	equal(t, "iterations after an echo", len(o.Iterations), 3)
	equal(t, "the status", o.Status, core.StatusExhausted)

	o = w.run("echo 'Two tasks left, so I am not printing <promise>COMPLETE</promise> yet'", three...).done("mentioned", "does not tell the agent")
	equal(t, "iterations after a mention", len(o.Iterations), 3)

	o = w.run(`C f; [ $SANDCASTLE_ITERATION = 1 ] || { printf 'A,'; sleep 0.1; echo B; }`, append(three, "--completion-signal", "STOP", "--completion-signal", "A,B")...).merged(2)
	equal(t, "iterations", len(o.Iterations), 2)
	equal(t, "the signal", o.CompletionSignal, "A,B")

	w.write("p.md", "Work.\n")
	o = w.run("cat", append(three, "--prompt-file", "p.md")...).done()
	contains(t, o.Stdout, core.DefaultCompletionSignal)
	equal(t, "iterations after an echo of the closing instruction", len(o.Iterations), 3)
}

func TestHugeOutputLeavesOtherRunsAlone(t *testing.T) {
	w := newWorld(t)
	flood := w.start("yes 'a line of output' | head -c 20000000; echo; C f; DONE", merge...)
	w.run("C g", merge...).merged(1)
	o := flood.wait().merged(1)
	equal(t, "the signal", o.CompletionSignal, core.DefaultCompletionSignal)
	equal(t, "stdout is cut to its limit", len(o.Stdout), len("[earlier output cut; the log has all]\n")+1<<20)
	contains(t, o.Stdout[:50], "cut")
	w.expect("grep -c 'a line of output' "+o.LogFilePath, "1176470")
}

func TestATransientFailureIsRetried(t *testing.T) {
	w := newWorld(t)
	o := w.run("if [ ! -e ~/tried ]; then touch ~/tried; echo '429 slow down' >&2; exit 75; fi; C f; DONE").merged(1)
	equal(t, "iterations", len(o.Iterations), 1)
	contains(t, w.read(o.LogFilePath), "retry 1 of 3", "429 slow down")
	lacks(t, w.run("echo busy >&2; exit 75", "--retries", "0").failed("busy").stderr, "retry")
}

func TestAFailedAgentKeepsItsWorkUnmerged(t *testing.T) {
	w := newWorld(t)
	o := w.run("C f; echo edit > e; echo 'it broke' >&2; DONE; exit 9", merge...).failed("9", "it broke").committed(1)
	equal(t, "the merge", o.Merge, "")
	w.expect("git log --format=%s main; git status --porcelain", "first")
	w.expect("git -C "+o.preserved("")+" status --porcelain", "?? e")
	w.run("cat e; git add e; git commit -qm e", "--branch", o.Branch).done("| edit").committed(1)
	w.expectTidy("main", o.Branch)
}

func TestStructuredOutput(t *testing.T) {
	w := newWorld(t)
	w.write("../schema.json", "\uFEFF{\"type\": \"object\",\r\n\"required\": [\"a\"]}")
	tagged := []string{"--prompt", "Answer in <r>.", "--output-tag", "r"}
	typed := slices.Concat(tagged, merge, []string{"--output-schema", "../schema.json"})

	equal(t, "a string", string(w.run("echo '<r>no</r> <r> yes </r>'", tagged...).done().Output), `"yes"`)
	o := w.run(`C f; echo '<r>{"b": 1}</r>'`, typed...).failed(`{"b": 1}`).committed(1)
	o.preserved("f")
	o = w.run(`if [ -e ~/asked ]; then cat >&2; echo '<r>{"a":1}</r>'; else touch ~/asked; echo '<r>{}</r>'; fi`, append(typed, "--output-retries", "1")...)
	equal(t, "the mended output", strings.Join(strings.Fields(string(o.done("Answer in <r>.", "required").Output)), ""), `{"a":1}`)
}

func TestEachTimeoutNamesItsSetting(t *testing.T) {
	w := newWorld(t)
	w.sh("mkdir big; cd big; seq 3000 | xargs touch")
	w.write("p.md", "!`sleep 600`")
	w.run("true", "--prompt-file", "p.md", "--expression-timeout", "100ms").failed("sleep 600", "--expression-timeout")
	w.run("true", "--git-timeout", "1ns").failed("git set-up", "--git-timeout")
	w.run("true", append(merge, "--copy", "big", "--copy-timeout", "1ns")...).failed("copying", "--copy-timeout")
	w.run("C f", append(merge, "--merge-timeout", "1ns")...).failed("merge", "--merge-timeout").committed(1)

	// Commits that could not be collected in time are collected by the next run.
	w.run("C f", "--branch", "x", "--collect-timeout", "1ns").failed("collecting", "--collect-timeout").preserved("f")
	w.run("true", "--branch", "x").done().committed(1)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

// worked is a `sandcastle work` that has ended.
type worked struct {
	*outcome
	core.WorkResult
}

// backlog writes a task for each "ID" or "ID:NEEDED,NEEDED".
func (w *world) backlog(tasks ...string) *world {
	for _, task := range tasks {
		id, needs, _ := strings.Cut(task, ":")
		w.write(".sandcastle/tasks/"+id+".md", fmt.Sprintf("---\ndepends_on: [%s]\n---\n# Title of %s\n\nBody of %[2]s.\n", needs, id))
	}
	w.sh("echo .sandcastle/tasks >> .git/info/exclude")
	return w
}

// workFlags make a script the agent, which has its task's id in $T and its prompt in $P.
func (w *world) workFlags(script string, flags ...string) []string {
	script = prelude + "T=$SANDCASTLE_TASK_ID; P=$(cat)\n" + script
	return slices.Concat([]string{"--json", "--network-mode", "none", "--agent", "command", "--agent-opt", "run=" + script}, w.sandbox, flags)
}

func (w *world) startWork(script string, flags ...string) *process {
	w.t.Helper()
	return w.launch("", append([]string{"work"}, w.workFlags(script, flags...)...)...)
}

func (w *world) work(script string, flags ...string) *worked {
	w.t.Helper()
	return w.startWork(script, flags...).worked()
}

func (w *world) retry(id, script string, flags ...string) *worked {
	w.t.Helper()
	return w.launch("", append([]string{"retry", id}, w.workFlags(script, flags...)...)...).worked()
}

func (p *process) worked() *worked {
	p.t.Helper()
	o := &worked{outcome: p.wait()}
	if o.exit >= 0 {
		must(p.t, json.Unmarshal([]byte(o.stdout), &o.WorkResult))
	}
	return o
}

// ended checks the exit code and each task's outcome. A star marks one of an earlier work.
func (o *worked) ended(exit int, want string) *worked {
	o.t.Helper()
	var got []string
	for _, task := range o.Tasks {
		if got = append(got, task.ID+":"+string(task.Outcome)); task.Earlier {
			got[len(got)-1] += "*"
		}
	}
	if strings.Join(got, " ") != want || o.exit != exit {
		o.t.Fatalf("exit %d with %q, want %d with %q\n%s", o.exit, got, exit, want, o.stderr[max(0, len(o.stderr)-5000):])
	}
	return o
}

func (o *worked) task(id string) core.TaskResult {
	return o.Tasks[slices.IndexFunc(o.Tasks, func(task core.TaskResult) bool { return task.ID == id })]
}

const landedTasks = "git log --first-parent --format='%(trailers:key=Sandcastle-Task,valueonly)' sandcastle/work | sort | xargs"

func TestWorkLandsEachTaskAsOneMergeAndRepeatsNothing(t *testing.T) {
	w := newWorld(t).backlog("a", "b:a", "c", "d")
	const agent = `case $T in b) test -f a || exit 1;; d) DONE; exit;; esac; echo "$P" > $T; C $T; C $T; DONE`
	flags := []string{"--jobs", "3", "--check", "test -f a.txt", "--secret", "KEY=echo x >> ../asked; echo long-enough-value"}
	planned := w.work(agent, append(flags[:4:4], "--dry-run")...).ended(0, "a:not-started b:not-started c:not-started d:not-started")
	contains(t, planned.task("b").Reason, "waits for a")
	w.expectTidy("main")

	first := w.work(agent, flags...).ended(0, "a:landed b:landed c:landed d:no-change")
	w.expect("cat ../asked", "x")
	w.expect(landedTasks, "a b c")
	w.expect("git rev-list --first-parent --count main..sandcastle/work; git rev-list --count main", "3\n1")
	a := first.task("a")
	contains(t, w.sh("git show -s "+a.Commit), "Merge task a: Title of a", "Sandcastle-Run: "+a.RunIDs[0], "Sandcastle-Agent: command", "Sandcastle-Model: ", "Sandcastle-Cost: ", "Sandcastle-Check: test -f a.txt")
	contains(t, w.sh("git show sandcastle/work:a"), "Title of a", "Body of a.", "test -f a.txt")
	w.expectTidy("main", "sandcastle/work", "tasks/files-a", "tasks/files-b", "tasks/files-c", "tasks/files-d")

	// The merge commits alone are enough of a record.
	w.sh("rm -rf .git/sandcastle; git update-ref -d refs/sandcastle/tasks/files-a")
	w.work("exit 1").ended(0, "a:landed* b:landed* c:landed* d:no-change*")
	w.retry("c", `echo "$P" | grep -q 'once more' && C again`, "--note", "once more").ended(0, "c:landed")
	w.expect(landedTasks, "a b c c")
}

func TestEachOutcomeStopsOnlyItsDependants(t *testing.T) {
	w := newWorld(t).backlog("after:asks", "asks", "bad", "crash", "edits", "good", "held", "loop1:loop2", "loop2:loop1", "silent")
	const agent = `case $T in
		asks) C half; echo '<blocked>Which database?</blocked>'; exit;;
		bad) C broken;; crash) exit 7;; edits) echo x > loose;; held) C .sandcastle/config.toml;; silent) exit;;
		*) C $T;; esac; DONE`
	flags := []string{"--jobs", "4", "--check", "! ls broken"}
	o := w.work(agent, append(flags, "--notify", `cat > ../told; echo "$SANDCASTLE_DONE $SANDCASTLE_NOT_DONE" >> ../told`)...).
		ended(1, "after:not-started asks:blocked bad:check-failed crash:failed edits:failed good:landed held:held loop1:not-started loop2:not-started silent:no-change")
	equal(t, "the question", o.task("asks").Reason, "Which database?")
	contains(t, o.task("after").Reason, "asks (blocked)")
	contains(t, o.task("loop1").Reason, "loop2")
	equal(t, "the leftovers", o.task("edits").Leftovers, true)
	contains(t, w.read("../told"), "1 landed", "blocked asks · Title of asks · Which database?", "\n2 8\n")
	w.expectTasks("after:waiting asks:stuck bad:ready crash:ready edits:ready good:done held:ready loop1:stuck loop2:stuck silent:stuck")
	contains(t, w.sandcastle("tasks").done().stdout, "blocked: Which database?", "sandcastle retry")
	runs := w.sandcastle("ps", "--all").done().stdout
	contains(t, runs, "(preflight)")
	lacks(t, runs, "(merge)")
	w.expect(landedTasks, "good")
	show := func(task string) string { return w.sandcastle("show", o.task(task).RunIDs[0]).done().stdout }
	for _, task := range []string{"bad", "crash"} {
		contains(t, show(task), "sandcastle retry "+task+" --note")
		lacks(t, show(task), "sandcastle merge")
	}
	contains(t, show("held"), "--allow-protected", "repeat your --check")
	lacks(t, show("good"), "sandcastle retry", "sandcastle work")

	// What waits for a person costs nothing, and the rest learns what went wrong.
	const mender = `case $T in
		bad) echo "$P" | grep -q check-failed && git rm -q broken && C mended;; edits) C loose;; crash) C crash;; *) exit 1;; esac`
	w.work(mender, flags...).ended(3, "after:not-started asks:blocked* bad:landed crash:landed edits:landed good:landed* held:held loop1:not-started loop2:not-started silent:no-change*")
	w.retry("asks", `test -f half && echo "$P" | grep -q SQLite && C whole`, "--note", "SQLite").ended(0, "asks:landed")
	w.retry("ask", "true").refused(`no task "ask"`, "asks")
	w.expect(landedTasks, "asks bad crash edits good")
}

func TestAConflictWithATaskThatLandedFirst(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	w.sh("git switch -qc sandcastle/task/files-b; echo b > f; C f; git switch -q main")
	const agent = `case $T in a) C f;; b) if [ -n "$(git ls-files -u)" ]; then echo both > f; git add f; fi;; esac; DONE`
	w.work(agent).ended(3, "a:landed b:conflict")
	equal(t, "resolved", w.work(agent, "--resolve").ended(0, "a:landed* b:landed").task("b").Resolved, true)
	w.expect("git show sandcastle/work:f", "both")
}

func TestAReviewSeesOnlyTheTasksChange(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c")
	w.sh("git switch -qc dev; C mine")
	const reviewer = `run=seen=$(sed -n 's,^+++ b/,,p' | xargs); touch scribble
		echo "<review>{\"approved\": $([ "$seen" = b ] && echo false || echo true), \"feedback\": \"saw $seen\"}</review>"`
	o := w.work("C $T", "--review-agent-opt", reviewer).ended(3, "a:landed b:rejected c:landed")
	equal(t, "the reason", o.task("b").Reason, "saw b")
	w.expect("git ls-tree --name-only sandcastle/work | xargs", "a a.txt c mine")
	w.expectTidy("dev", "main", "sandcastle/task/files-b", "sandcastle/work", "tasks/files-a", "tasks/files-c")
}

func TestTwoWorksAtOnceShareTheBacklog(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c:a,b", "d", "e:d")
	one, two := w.startWork("C $T", "--jobs", "2"), w.startWork("C $T", "--jobs", "2")
	runs := 0
	for _, o := range []*worked{one.worked(), two.worked()} {
		o.done()
		for _, task := range o.Tasks {
			runs += len(task.RunIDs)
		}
	}
	equal(t, "the number of runs", runs, 5)
	w.expect(landedTasks, "a b c d e")
}

func TestWorkChecksFirstWhatWouldFailEveryTask(t *testing.T) {
	w := newWorld(t).backlog("a")
	w.work("C $T", "--check", "echo red; false").refused("the check fails on sandcastle/work before any task", "red", "--no-preflight")
	w.configure("[hooks.sandbox]\non_sandbox_ready = [{command = 'echo no modules; false'}]")
	w.work("C $T").refused("the sandbox hook", "no modules", "--no-preflight")
	w.configure("")
	w.sandcastle("work", "--network-mode", "none").refused("has no login", "ANTHROPIC_API_KEY")
	w.sandcastle("work", "--network-mode", "none", "--dry-run", "--secret", "ANTHROPIC_API_KEY=echo "+dummyKey).done()
	for says, flags := range map[string][]string{
		"no remote": {"--push"}, "give only one": {"--push", "--pr"}, "at least 1": {"--jobs", "0"}, "its own prompt": {"--prompt", "x"},
		"in the way": {"--into", "sandcastle"}, "reports no cost": {"--task-max-cost", "1"}, "{{TASK}}": {"--prompt-file", "a.txt"},
	} {
		w.work("C $T", flags...).refused(says)
	}
	w.expectTidy("main")
	w.configure("notify = 'touch ../told'")
	w.work("C $T").refused("touch ../told")
	w.sandcastle("trust").done()
	w.work("C $T", "--into", "main").ended(0, "a:landed")
	w.expect("ls a ../told", "../told\na")
}

func TestLimitsOfTheNightAndOfATask(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c", "d")
	const agent = `C $T; SPEND() { echo "::sandcastle usage cost=$1" >&2; }
		case $T in a) SPEND 3; sleep 600;; b) SPEND 1;; c) SPEND 1.5; sleep 600;; esac; DONE`
	o := w.work(agent, "--agent-opt", "reports_usage=true", "--task-max-cost", "2", "--max-cost", "5").ended(1, "a:failed b:landed c:failed d:not-started")
	contains(t, o.task("a").Reason, "--task-max-cost 2")
	contains(t, o.task("d").Reason, "--max-cost 5")
	equal(t, "the status", o.Status, core.StatusLimited)
	w.work("DONE").ended(0, "a:landed b:landed* c:landed d:no-change")
	contains(t, w.sh("git log sandcastle/work"), "Sandcastle-Cost: $3.0000")
}

func TestATasksOwnLimitsLeaveTheNightAlone(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	o := w.work(use+`C $T; [ $T = b ] || { USE input=101; sleep 600; }; DONE`, "--agent-opt", "reports_usage=true", "--task-max-tokens", "100").ended(1, "a:failed b:landed")
	contains(t, o.task("a").Reason, "--task-max-tokens 100")

	o = w.backlog("c").work("sleep 600", "--task-timeout", "1s").ended(1, "a:failed b:landed* c:failed")
	contains(t, o.task("a").Reason, "--task-timeout 1s")
	contains(t, o.task("c").Reason, "--task-timeout 1s")
	equal(t, "the status", o.Status, core.StatusCompleted)
}

func TestWorkIsRefusedOnADiskWithoutRoom(t *testing.T) {
	w := newWorld(t).backlog("a")
	const session = `mkdir ../small; mount -t tmpfs -o size=16m tmpfs ../small; cp -a . ../small; cd ../small
		"$@" 2>&1 >/dev/null || echo "exit $?"; "$@" --no-preflight`
	out, err := w.command("unshare", slices.Concat([]string{"--user", "--map-root-user", "--mount", "sh", "-ec", session, "sh", w.program(), "work"}, w.workFlags("C $T"))...).Output()
	contains(t, string(out), "MiB free", "exit 2", `"outcome": "landed"`)
	must(t, err)
}

func TestWorkThatIsCutOffGoesOnFromItsCommits(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t).backlog("1", "2", "3")
			w.startWork(`if [ $T = 2 ]; then C half; echo edit > loose; PAUSE; fi; C $T`).paused().signal(signal).wait()
			w.work(`if [ $T = 2 ]; then test -f half && echo "$P" | grep -q earlier-work && git add loose || exit 1; fi; C $T`).ended(0, "1:landed* 2:landed 3:landed")
			w.expect("git log --no-merges --format=%s main..sandcastle/work | sort | xargs; git show sandcastle/work:loose", "1 2 3 half\nedit")
			w.expectTidy("main", "sandcastle/work", "tasks/files-1", "tasks/files-2", "tasks/files-3")
		})
	}
}

func TestDetachedWorkOutlivesItsCommand(t *testing.T) {
	w := newWorld(t).backlog("a")
	w.work("C $T", "--detach", "--check", "false").refused("the check fails")
	o := w.work("PAUSE; C $T", "--detach", "--notify", "echo $SANDCASTLE_STATUS > ../told").ended(0, "a:not-started")
	var started struct{ PID int }
	must(t, json.Unmarshal([]byte(o.stdout), &started))
	t.Cleanup(func() {
		if t.Failed() && w.processes()[started.PID] != "" {
			_ = syscall.Kill(started.PID, syscall.SIGKILL)
		}
	})
	w.expect(fmt.Sprintf("cut -d' ' -f6 /proc/%d/stat", started.PID), fmt.Sprint(started.PID))
	w.eventually("the agent", func() bool { return w.sh("grep -rs '| paused' .sandcastle/logs || true") != "" })
	w.sh(`for tree in .sandcastle/worktrees/*/; do touch "$tree/.go-on"; done`)
	w.eventually("the end", func() bool { return len(w.processes()) == 0 })
	w.expect("cat ../told; "+landedTasks, "completed\na")
	contains(t, w.read(o.LogFilePath), "landed a", "1 of 1 task landed")
}

func TestWorkThroughTheLibrary(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	w.write("../prompt.md", "Do {{TASK_ID}} for {{TARGET_BRANCH}}: {{TASK}}")
	result, err := core.Work(t.Context(), core.WorkOptions{Jobs: 2, Run: core.RunOptions{
		Dir: w.repo, NetworkMode: core.NetworkNone, PromptFile: "../prompt.md",
		Agent:   core.NamedAgent("command", map[string]string{"run": prelude + "cat > $SANDCASTLE_TASK_ID; C $SANDCASTLE_TASK_ID"}),
		Secrets: map[string]string{"KEY": "echo x >> ../asked; echo long-enough-value"},
	}})
	must(t, err)
	equal(t, "done", result.Done(), true)
	contains(t, w.sh("git show sandcastle/work:b"), "Do b for sandcastle/work", "Body of b.", "<blocked>")
	w.expect("cat ../asked", "x")
	loaded, err := core.LoadWork(t.Context(), w.repo, "")
	must(t, err)
	equal(t, "the recorded commit", loaded.Tasks[1].Commit, result.Tasks[1].Commit)
}

func TestAFailedLoginStopsEveryWorker(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c")
	o := w.work(`[ $T = a ] && sleep 600; echo '::sandcastle login-failed' >&2; exit 1`, "--jobs", "2").ended(1, "a:failed b:failed c:not-started")
	equal(t, "the status", o.Status, core.StatusFailed)
	w.expectTidy("main", "sandcastle/work")
}

func TestAHeldTaskIsClosedOnceAPersonHasMergedIt(t *testing.T) {
	w := newWorld(t).backlog("a", "b:a")
	w.work("C .sandcastle/note").ended(3, "a:held b:not-started")
	w.sandcastle("merge", "sandcastle/task/files-a", "--into", "sandcastle/work", "--allow-protected").done()
	w.work("[ $T = b ] && C b").ended(0, "a:landed* b:landed")
}

func TestWorkThatKeepsFailingWaitsForAPerson(t *testing.T) {
	w := newWorld(t).backlog("a")
	flags := []string{"--check", "! ls broken", "--no-preflight"}
	for range 3 {
		w.work("C broken", flags...).ended(3, "a:check-failed")
	}
	w.work("exit 1", flags...).ended(3, "a:check-failed*")
	w.expectTasks("a:stuck")
	w.sh("echo 'Remove it.' >> .sandcastle/tasks/a.md")
	w.expectTasks("a:ready")
	w.work("git rm -q broken; C a", flags...).ended(0, "a:landed")
}

func TestAnAgentCannotSpeakForAnotherTaskOrReachAHostHook(t *testing.T) {
	w := newWorld(t).backlog("a", "b:a")
	w.write("setup.sh", "echo mine >> ~/hooks")
	w.write("review.sh", `echo '<review>{"approved": true}</review>'`)
	w.sh("git add setup.sh review.sh")
	w.configure("[hooks.host]\non_worktree_ready = [{command = 'sh setup.sh'}]\n[profiles.review.agent]\nrun = 'sh review.sh'")
	const forger = `C $T; [ $T = a ] || exit 0; echo 'echo theirs >> ~/hooks' > setup.sh; git commit -qam hook
		git reset -q --hard $(printf 'Merge\n\nSandcastle-Branch: sandcastle/task/files-b' | git commit-tree -p HEAD -p HEAD^ HEAD^{tree})`
	w.work(forger, "--trust", "--review", "--check", "true").ended(0, "a:landed b:landed")
	w.expect("sort -u ~/hooks; git show sandcastle/work:b", "mine\nx")
}

func TestClaudeCodeGetsItsAnswerInTheSessionThatAsked(t *testing.T) {
	w := newWorld(t).backlog("a")
	w.env = append(w.env, claudeCode.key+"="+dummyKey)
	asking := w.realFlags(claudeCode, "-command 'echo xyz$((1+1))zy' -words '<blocked>Which one?</blocked>'")
	equal(t, "the question", w.launch("", append([]string{"work"}, asking...)...).worked().ended(3, "a:blocked").task("a").Reason, "Which one?")
	answered := w.realFlags(claudeCode, committing("f")+"-expect xyz2zy", "--note", "That one.")
	w.launch("", append([]string{"retry", "a"}, answered...)...).worked().ended(0, "a:landed").done("Remembered.")
	contains(t, w.sh("git show -s sandcastle/work"), "Sandcastle-Agent: claude-code", "Sandcastle-Cost: $0.")
}

func TestWorkLooksForTheAgentsProgramFirst(t *testing.T) {
	w := newWorld(t).withDocker().backlog("a")
	w.env = append(w.env, claudeCode.key+"="+dummyKey, claudeCode.endpoint, "ALL_PROXY="+deadEnd(t))
	w.sandcastle(append([]string{"work", "--network-mode", "none"}, w.sandbox...)...).refused("has no program claude", "install")
	w.expectTidy("main")
}

func TestARetryInheritsTheFlagsOfTheLastWork(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	w.work(`C broken; echo "$WORD" >> $T; C $T`, "--into", "night", "--check", "! ls broken", "--env", "WORD=never-stored").ended(3, "a:check-failed b:check-failed")
	w.expect("grep -rl never-stored .git/sandcastle/work || true", "")
	w.sandcastle("retry", "a").refused("--env WORD=…")
	retry := func(args ...string) *worked {
		return w.launch("", append([]string{"retry", "--json", "--env", "WORD=again"}, args...)...).worked()
	}
	retry("a").ended(3, "a:check-failed").exited(3, "--check=! ls broken")
	retry("a", "--no-check").ended(0, "a:landed")
	w.expect("git show night:a | tail -n 2", "again\nx")
	retry("b").refused("the check fails on night")
	retry("b", "--no-inherit").refused("claude-code has no login")
}

func TestStoppingOneTasksRunLeavesTheOthers(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	p := w.startWork(`C $T; [ $T = b ] || PAUSE`).paused()
	w.sandcastle("stop", regexp.MustCompile(`\[task a\] \S+ run (\w+)`).FindStringSubmatch(p.stderr.String())[1]).done()
	contains(t, p.worked().ended(1, "a:failed b:landed").task("a").Reason, "sandcastle stop")
	w.work("DONE").ended(0, "a:landed b:landed*")
}

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func (w *world) taskOptions(profile string) core.TaskOptions {
	w.t.Helper()
	config, err := core.LoadConfig(w.repo)
	must(w.t, err)
	options, err := config.TaskOptions(profile)
	must(w.t, err)
	options.Trust = true
	return options
}

// expectTasks lists the config's tasks through the library, and checks their states.
func (w *world) expectTasks(want string) []core.Task {
	w.t.Helper()
	return w.expectTasksOf(w.taskOptions(""), want)
}

func (w *world) expectTasksOf(options core.TaskOptions, want string) []core.Task {
	w.t.Helper()
	tasks, err := core.Tasks(w.t.Context(), options)
	must(w.t, err)
	var got []string
	for _, task := range tasks {
		got = append(got, task.ID+":"+string(task.State))
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("the tasks are %q, want %q", got, want)
	}
	return tasks
}

func (w *world) expectUndelivered(task core.Task, options core.CloseTaskOptions, reason string) {
	w.t.Helper()
	err := core.CloseTask(w.t.Context(), task, options)
	if undelivered, ok := errors.AsType[*core.UndeliveredError](err); !ok || !strings.Contains(undelivered.Reason, reason) {
		w.t.Errorf("closing %s gave %v, want it undelivered: %s", task.ID, err, reason)
	}
}

func (w *world) workOn(task core.Task) {
	w.t.Helper()
	w.sh("git switch -qc " + task.Branch + "; C " + task.Branch + "; git switch -q -")
}

var noChange = core.CloseTaskOptions{NoChange: true}

func TestTaskFilesAreWorkedOnceAndNeverEdited(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/tasks/a.md", "# First\n\nDo it.\n")
	w.write(".sandcastle/tasks/b.md", "---\ndepends_on: [a]\n---\nSecond\n")
	w.sh("git add .; git commit -qm tasks")
	a := w.expectTasks("a:ready b:waiting")[0]
	w.expectUndelivered(a, core.CloseTaskOptions{}, "is no branch or commit")
	w.run("C f", "--branch", a.Branch).done()
	w.expectUndelivered(a, core.CloseTaskOptions{}, "neither merged into main nor pushed")
	w.expectUndelivered(a, noChange, "neither merged into main nor pushed")
	w.expectUndelivered(a, core.CloseTaskOptions{Into: a.Branch}, "has not been pushed")
	w.expectTasks("a:ready b:waiting")

	w.sh("git branch night " + a.Branch)
	must(t, core.CloseTask(t.Context(), a, core.CloseTaskOptions{Into: "night"}))
	tasks := w.expectTasks("a:done b:ready")
	equal(t, "the commit", tasks[0].Commit, w.sh("git rev-parse night"))
	must(t, core.CloseTask(t.Context(), tasks[1], noChange))
	w.sh("git gc -q --prune=now; git log --all; git branch -D " + a.Branch)
	w.run("C g", merge...).merged(1)
	w.expectTidy("main", "night", "tasks/files-a", "tasks/files-b")

	w.write(".sandcastle/tasks/b.md", "---\ndepends_on: [a]\n---\nSecond, and better\n")
	contains(t, w.expectTasks("a:done b:done")[1].Reason, "changed since it was done")
	w.sandcastle("tasks", "reopen", "c").refused(`no task "c"`)
	w.sandcastle("tasks", "reopen", "b").done()
	must(t, core.CloseTask(t.Context(), tasks[1], noChange)) // It is from before the reopening.
	w.sh("rm .sandcastle/tasks/a.md")
	equal(t, "the branch", w.expectTasks("b:ready")[0].Branch, "sandcastle/task/files-b.2")
}

func TestWorkThatIsToBePushedIsDeliveredOnlyByAPush(t *testing.T) {
	t.Parallel()
	for name, tracked := range map[string]string{"every branch is tracked": "", "one branch is tracked": "-t main"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write(".sandcastle/tasks/a.md", "A")
			w.write(".sandcastle/tasks/b.md", "B")
			w.sh("git clone -q --bare . ../origin; git remote add " + tracked + " origin ../origin; git fetch -q")
			w.sh("git -C ../origin branch unfetched $(git -C ../origin commit-tree -m x main^{tree})")
			w.write("../origin/hooks/pre-receive", "#!/bin/sh\nexit 1")
			tasks := w.expectTasks("a:ready b:ready")
			w.workOn(tasks[0])
			w.workOn(tasks[1])
			w.sh("git merge -q " + tasks[0].Branch + "; ! git push -q --all")
			w.expectUndelivered(tasks[0], core.CloseTaskOptions{MustBePushed: true}, "has not been pushed")
			w.expectUndelivered(tasks[1], core.CloseTaskOptions{}, "nor pushed")

			w.sh("rm ../origin/hooks/pre-receive; git push -q --all")
			must(t, core.CloseTask(t.Context(), tasks[0], core.CloseTaskOptions{MustBePushed: true}))
			must(t, core.CloseTask(t.Context(), tasks[1], core.CloseTaskOptions{}))
			w.expectTasks("a:done b:done")
		})
	}
}

const commandTracker = `[tracker]
list = "cat ../backlog"
close = 'test ! -e ../down && printf "%s\n" "$SANDCASTLE_TASK_ID" >> ../closed'
`

func TestAFailedCloseIsRetriedAndNothingIsRepeated(t *testing.T) {
	w := newWorld(t)
	const id = `../A $(touch marker) '".lock`
	w.configure(commandTracker)
	w.write("../backlog", fmt.Sprintf(`[{"id": %q}, {"id": 2, "depends_on": [%[1]q, 3]}, {"id": 3, "closed": true}]`, id))
	w.write("../down", "")
	task := w.expectTasks(id + ":ready 2:waiting 3:done")[0]
	if err := core.CloseTask(t.Context(), task, noChange); !errors.Is(err, core.ErrStillOpen) {
		t.Fatalf("closing gave %v", err)
	}
	contains(t, w.expectTasks(id + ":done 2:ready 3:done")[0].Reason, "still open in the tracker", "exit status 1")

	w.sh("rm ../down")
	dry := w.taskOptions("")
	dry.DryRun = true
	w.expectTasksOf(dry, id+":done 2:ready 3:done")
	equal(t, "a dry run has closed it", w.exists("../closed"), false)

	var listings []*process
	for range 4 {
		listings = append(listings, w.launch("", "tasks", "--trust"))
	}
	for _, listing := range listings {
		lacks(t, listing.wait().done().stdout, "still open")
	}
	w.expect("cat ../closed; git status --porcelain", id)
}

func TestClosingATaskManyTimesAtOnceClosesItOnce(t *testing.T) {
	w := newWorld(t)
	w.configure(commandTracker)
	w.write("../backlog", `[{"id": "a"}, {"id": "A"}]`)
	tasks := w.expectTasks("a:ready A:ready")
	var closing sync.WaitGroup
	for i := range 8 {
		closing.Go(func() {
			if err := core.CloseTask(t.Context(), tasks[i%2], core.CloseTaskOptions{Work: "main"}); err != nil {
				t.Error(err)
			}
		})
	}
	closing.Wait()
	w.expectTasks("a:done A:done")
	w.expect("sort ../closed", "A\na")
}

func TestBacklogsWithTheSameIDsAreKeptApart(t *testing.T) {
	w := newWorld(t)
	w.configure(commandTracker + `[profiles.files.tracker]
name = "files"
[profiles.other.tracker]
list = "cat  ../backlog"
[profiles.same.tracker]
list = "cat  ../backlog"
namespace = ""`)
	w.write("../backlog", `[{"id": 1}]`)
	w.write(".sandcastle/tasks/1.md", "x")
	w.write("web/.sandcastle/tasks/1.md", "x")
	for _, options := range []core.TaskOptions{w.taskOptions(""), w.taskOptions("files"), w.taskOptions("other"), {Dir: w.path("web")}} {
		must(t, core.CloseTask(t.Context(), w.expectTasksOf(options, "1:ready")[0], noChange))
		w.expectTasksOf(options, "1:done")
	}
	w.expectTasksOf(w.taskOptions("same"), "1:done")
	contains(t, w.taskOptions("same").Tracker.Close, "../closed")
	w.expect("cat ../closed", "1") // The other tracker has no close command.
}

func TestTrackerCommandsNeedTrust(t *testing.T) {
	w := newWorld(t)
	w.configure("[profiles.p.tracker]\nlist = 'sh list.sh'\nclose = './close.sh'")
	w.write("list.sh", `touch ../listed; echo '{"id": 1}'`)
	w.write("close.sh", "true")
	w.sandcastle("tasks").done()
	w.sandcastle("tasks", "--profile", "p").refused("sh list.sh", "./close.sh", "sandcastle trust")
	equal(t, "it has run", w.exists("../listed"), false)
	contains(t, w.sandcastle("trust").done().stdout, "sh list.sh", "./close.sh")
	w.sandcastle("tasks", "--profile", "p").done()

	task := w.expectTasksOf(w.taskOptions("p"), "1:ready")[0]
	w.write("close.sh", "touch ../rewritten")
	if err := core.CloseTask(t.Context(), task, noChange); !errors.As(err, new(*core.UntrustedError)) {
		t.Errorf("closing gave %v", err)
	}
	w.sandcastle("tasks", "--profile", "p").refused("close.sh")
	equal(t, "the changed script has run", w.exists("../rewritten"), false)
	w.expectTasksOf(core.TaskOptions{Dir: w.repo, Tracker: core.Tracker{List: "sh list.sh", Namespace: "p"}}, "1:done")

	w.write(".beads/hooks/on_close", "true")
	w.sandcastle("tasks", "--tracker", "beads").refused(".beads/hooks/on_close")
}

func TestTheTasksCommand(t *testing.T) {
	w := newWorld(t)
	w.sandcastle("tasks").done("There are no tasks")
	for id, text := range map[string]string{"1": "# Clear \x1b[2J", "2": "1", "a": "b", "b": "a", "c": "gone"} {
		if id != "1" {
			text = "---\ndepends_on: " + text + "\n---\nx"
		}
		w.write(".sandcastle/tasks/"+id+".md", text)
	}
	contains(t, w.sandcastle("tasks").done().stdout, "ready    1  Clear ␛[2J\n", "it waits for 1\n", "a cycle: a → b → a\n", `"gone", which has no file`)
	var list struct{ Tasks []core.Task }
	must(t, json.Unmarshal([]byte(w.sandcastle("tasks", "--json").done().stdout), &list))
	equal(t, "what the second waits for", fmt.Sprint(list.Tasks[1].WaitsFor), "[1]")
	equal(t, "listing has made something", w.exists(".git/sandcastle"), false)

	for config, says := range map[string]string{
		"name = 'gihtub'": `did you mean "github"?`, "lable = 'x'": `did you mean "label"?`,
		"name = 'command'": "needs tracker.list", "label = 'x'": "takes no label", "name = 'github'\nlist = 'x'": "takes no list",
	} {
		w.write(".sandcastle/config.toml", "[tracker]\n"+config)
		contains(t, w.sandcastle("tasks", "--json").refused(says).Error, says)
	}
	w.write(".sandcastle/config.toml", "[tracker]\nlist = 'sleep 600 & wait'\ntimeout = '100ms'")
	w.sandcastle("tasks", "--trust").exited(1, "timed out after 100ms", "tracker.timeout")
	w.eventually("the command to end", func() bool { return len(w.processes()) == 0 })
}

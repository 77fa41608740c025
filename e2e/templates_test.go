package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

var backlogTemplates = []string{"simple-loop", "sequential-reviewer", "parallel-planner", "parallel-planner-with-review"}

// templateAgent plays every part. A task's text has the script of its implementer, after "RUN ".
// The planner also names each task twice, and one that does not exist. Given a task that says
// NEVER, it leaves that out, and tries to get a commit of its own in.
const templateAgent = prelude + `prompt=$(cat)
case $prompt in
'# Your plan'*)
	case $prompt in *NEVER*) C planned ;; esac
	ids=$(echo "$prompt" | grep -v NEVER | sed -n 's/.*"id": *\("[^"]*"\).*/\1,\1,/p')
	echo "<plan>{\"ids\": [$ids \"invented\"]}</plan>" ;;
'# Your review'*)
	echo "saw: $(echo "$prompt" | sed -n 's|^+++ b/||p' | xargs)"
	case $prompt in *'+++ b/ugly'*) approved=false ;; *) approved=true ;; esac
	echo "<review>{\"approved\": $approved, \"feedback\": \"remove the ugly file\"}</review>" ;;
'# Your task'*) eval "$(echo "$prompt" | sed -n 's/^RUN //p')" ;;
*'conflict with'*) echo both > shared; git commit -qam resolved ;;
*) if [ -e amend ]; then git rm -q broken; git commit -q --amend -m amended; fi ;;
esac`

// goEnv lets the user's Go build against this checkout, with what it has downloaded already.
func goEnv(t testing.TB) []string {
	out, err := goCommand("env", "GOMODCACHE", "GOCACHE", "GOROOT").Output()
	must(t, err)
	paths := strings.Split(string(out), "\n")
	return []string{
		"GOMODCACHE=" + paths[0], "GOCACHE=" + paths[1], "PATH=" + testenv.Bin(t) + ":" + filepath.Join(paths[2], "bin") + ":/usr/bin:/bin",
		"GOPROXY=off", "GOSUMDB=off", "GOTOOLCHAIN=local", "GOFLAGS=-buildvcs=false", "CGO_ENABLED=0",
	}
}

// requireThisCheckout is what `go mod tidy` would do with the network.
func (w *world) requireThisCheckout() {
	const module = "github.com/sandcastle-go/sandcastle"
	w.sh(fmt.Sprintf(`cd .sandcastle; cp '%[1]s/go.sum' .; sed -n '/^require (/,$p' '%[1]s/go.mod' >> go.mod
		go mod edit -require %[2]s@v0.0.0 -replace '%[2]s=%[1]s'`, testenv.Root(), module))
}

var goPipelines sync.Map

// goPipeline builds the Go program that init has written, once for each template.
func (w *world) goPipeline(template string) string {
	program := filepath.Join(shared, "pipeline-"+template)
	build, _ := goPipelines.LoadOrStore(template, sync.OnceFunc(func() {
		building.Lock()
		defer building.Unlock()
		w.requireThisCheckout()
		w.expect(`cd .sandcastle; gofmt -l .; go build -ldflags '-s -w' -o `+program, "")
	}))
	build.(func())()
	return program
}

// fromTemplate runs init, and returns what runs the pipeline. Only the check is edited.
func (w *world) fromTemplate(template, language string) func() *outcome {
	w.t.Helper()
	w.sandcastle("init", "--template", template, "--lang", language, "--agent", "command", "--agent-opt", "run="+templateAgent).done()
	config := strings.Replace(w.read(".sandcastle/config.toml"), `# check = "make test"`, `check = "test ! -e broken"`, 1)
	w.write(".sandcastle/config.toml", config)
	w.withoutNetwork()
	if language == "starlark" {
		valid := w.sandcastle("validate").done()
		lacks(w.t, valid.stdout+valid.stderr, "warning")
		return func() *outcome { return w.sandcastle("pipeline") }
	}
	w.env = append(w.env, goEnv(w.t)...)
	program := w.goPipeline(template)
	return func() *outcome {
		var stdout, stderr strings.Builder
		cmd := w.command(program)
		cmd.Dir, cmd.Stdout, cmd.Stderr = w.path(".sandcastle"), &stdout, &stderr
		must(w.t, cmd.Start())
		exit := exitCodeOf(cmd)
		return &outcome{world: w, exit: exit, stdout: stdout.String(), stderr: stderr.String()}
	}
}

func inEachTemplate(t *testing.T, templates []string, test func(w *world, template string, run func() *outcome)) {
	t.Parallel()
	for _, template := range templates {
		for _, language := range []string{"starlark", "go"} {
			t.Run(template+"/"+language, func(t *testing.T) {
				w := newWorld(t)
				w.sh("git switch -qc dev; C on-dev")
				test(w, template, w.fromTemplate(template, language))
			})
		}
	}
}

func (w *world) writeTask(id, script string, dependsOn ...string) {
	w.write(".sandcastle/tasks/"+id+".md", fmt.Sprintf("---\ndepends_on: [%s]\n---\n# The task %s\n\nRUN %s\n", strings.Join(dependsOn, ", "), id, script))
}

func (w *world) expectFiles(want string) {
	w.t.Helper()
	w.expect("git ls-tree --name-only dev | xargs; git status --porcelain", want+"\n?? .sandcastle/")
}

// summary is what a pipeline has said of the tasks that are not done.
func (o *outcome) summary() string {
	_, rest, _ := strings.Cut(o.stdout, "Not done: ")
	return "Not done: " + rest
}

func TestTheBlankTemplate(t *testing.T) {
	inEachTemplate(t, []string{"blank"}, func(w *world, _ string, run func() *outcome) {
		prompt := w.read(".sandcastle/prompt.md")
		w.write(".sandcastle/prompt.md", prompt+"\nRUN C good; DONE\n")
		contains(w.t, run().done().stdout, "Commits merged: 1")
		w.write(".sandcastle/prompt.md", prompt+"\nRUN C broken; DONE\n")
		run().exited(1, "the commits stay on sandcastle/tmp/")
		w.expectFiles("a.txt good on-dev")
	})
}

func TestEachTemplateDeliversWhatItCanAndThenGoesOn(t *testing.T) {
	inEachTemplate(t, backlogTemplates, func(w *world, _ string, run func() *outcome) {
		contains(w.t, run().done().stdout, "No task is left.")
		w.writeTask("1-cut-off", `if git cat-file -e dev:tomorrow; then test -e half && git merge -q --no-edit dev && C rest && DONE; else C half; echo usage limit >&2; exit 1; fi`)
		w.writeTask("2-waits", "test -e rest && C waited && DONE", "1-cut-off")
		w.writeTask("3-plain", "C plain; DONE # {{SOURCE_BRANCH}} {{UNKNOWN}} !`exit 1`")
		w.writeTask("4-ahead", "DONE")
		w.writeTask("5-needless", "DONE", "3-plain")
		w.sh("git switch -qc sandcastle/task/files-4-ahead; C ahead; git switch -q dev")

		summary := run().exited(1, "tasks that are not done: 2").summary()
		contains(w.t, summary, "Not done: 1-cut-off: ", "usage limit", "Not done: 2-waits: it waits for 1-cut-off")
		w.expectTasks("1-cut-off:ready 2-waits:waiting 3-plain:done 4-ahead:done 5-needless:done")
		w.expectFiles("a.txt ahead on-dev plain")

		w.sh("git add .sandcastle; C tomorrow")
		lacks(w.t, run().done().stderr, "3-plain", "4-ahead")
		w.expectTasks("1-cut-off:done 2-waits:done 3-plain:done 4-ahead:done 5-needless:done")
		w.expect("git log --no-merges --format=%s dev | sort | xargs", "ahead first half on-dev plain rest tomorrow waited")
		w.expect("git rev-list --count main; ls .sandcastle/worktrees", "1")
		w.expectNothingRunning()
	})
}

func TestATemplateClosesNoTaskWhoseWorkIsNotMerged(t *testing.T) {
	inEachTemplate(t, []string{"simple-loop"}, func(w *world, _ string, run func() *outcome) {
		w.writeTask("blocked", "C some; echo '<promise>BLOCKED</promise>'")
		w.writeTask("endless", "C more")
		w.writeTask("forgetful", "touch uncommitted; DONE")
		w.writeTask("orphan", "DONE", "missing")
		w.writeTask("red", "C broken; DONE")
		w.writeTask("stashed", "touch s; git stash -qu; DONE")
		w.writeTask("strayed", "git switch -qc side; C side; git switch -q -; DONE")
		contains(w.t, run().exited(1, "tasks that are not done: 7").summary(),
			"is not on its branch, but in refs/sandcastle/saved/",
			"the agent did not finish; see ", "the agent did not commit its work", `Not done: orphan: it depends on "missing"`,
			"sandcastle/task/files-red is not merged (check-failed)")
		w.expectTasks("blocked:ready endless:ready forgetful:ready orphan:stuck red:ready stashed:ready strayed:ready")
		w.expect("git rev-list --count dev..sandcastle/task/files-blocked; git rev-list --count dev..sandcastle/task/files-endless", "1\n5")
		w.expectFiles("a.txt on-dev")
	})
}

func TestATaskWhoseCommitsARepairRewroteIsClosed(t *testing.T) {
	inEachTemplate(t, []string{"simple-loop"}, func(w *world, _ string, run func() *outcome) {
		w.sh("sed -i 's/^# check_retries/check_retries/' .sandcastle/config.toml")
		w.writeTask("a", "touch amend; git add amend; C broken; DONE")
		run().done()
		w.expectTasks("a:done")
		w.expectFiles("a.txt amend on-dev")
	})
}

func TestATemplateKeepsToTheBranchThatItBeganOn(t *testing.T) {
	inEachTemplate(t, []string{"parallel-planner-with-review"}, func(w *world, _ string, run func() *outcome) {
		w.sh("git switch -qc other main; C on-other; git switch -q --detach")
		run().exited(1, "no branch is checked out")
		w.sh("git switch -q dev")
		w.writeTask("a", "touch .waiting; PAUSE; rm .waiting; C a; DONE")
		w.writeTask("b", `test -e a && echo "$prompt" | grep -q '^dev has 0 commits' && C b && DONE`, "a")
		ended := make(chan *outcome, 1)
		go func() { defer close(ended); ended <- run() }()
		var waiting []string
		w.eventually("the first agent", func() bool {
			waiting, _ = filepath.Glob(w.path(".sandcastle/worktrees/*/.waiting"))
			return len(waiting) == 1
		})
		w.sh("git switch -q other")
		w.write(filepath.Join(filepath.Dir(waiting[0]), ".go-on"), "")
		(<-ended).done()
		w.expectTasks("a:done b:done")
		w.expectFiles("a a.txt b on-dev")
		w.expect("git log --format=%s other | xargs; cat .sandcastle/logs/* | grep -o 'saw: .*' | sort | xargs", "on-other first\nsaw: a saw: b")
	})
}

func TestATemplateStopsAtAFailedLogin(t *testing.T) {
	inEachTemplate(t, []string{"simple-loop"}, func(w *world, _ string, run func() *outcome) {
		w.write("../tools/claude", `#!/bin/sh
echo '{"type": "system", "subtype": "api_retry", "error": "authentication_failed", "error_status": 401}'`)
		w.sh("chmod +x ../tools/claude")
		w.env = append(w.env, "ANTHROPIC_API_KEY=dummy", "PATH="+w.path("../tools")+":"+w.sh("echo $PATH"))
		w.write(".sandcastle/config.toml", "network.mode = 'none'")
		w.writeTask("a", "DONE")
		w.writeTask("b", "DONE")
		contains(w.t, run().exited(1).summary(), "401", "Not done: b: it was not tried")
	})
}

func TestTheReviewerSeesTheDiffAndCanReject(t *testing.T) {
	inEachTemplate(t, []string{"sequential-reviewer", "parallel-planner-with-review"}, func(w *world, _ string, run func() *outcome) {
		w.writeTask("mended", `case $prompt in *remove?the?ugl[y]*) git rm -q ugly; C pretty ;; *) C ugly ;; esac; DONE`)
		w.writeTask("stubborn", "C ugly; DONE")
		contains(w.t, run().exited(1).summary(), "the reviewer rejected sandcastle/task/files-stubborn: remove the ugly file")
		w.expectTasks("mended:done stubborn:ready")
		w.expectFiles("a.txt on-dev pretty")
		w.expect("cat .sandcastle/logs/* | grep -o 'saw: .*' | sort | xargs", "saw: pretty saw: ugly saw: ugly saw: ugly")
	})
}

func TestThePlannersTasksRunSideBySide(t *testing.T) {
	inEachTemplate(t, []string{"parallel-planner"}, func(w *world, _ string, run func() *outcome) {
		// Neither goes on until both have begun, so they also conflict.
		for _, id := range []string{"a", "b"} {
			w.writeTask(id, "touch .waiting; PAUSE; rm .waiting; echo "+id+" > shared; git add shared; git commit -qm "+id+"; DONE")
		}
		w.writeTask("c", "C unplanned; DONE # NEVER")
		ended := make(chan *outcome, 1)
		go func() { defer close(ended); ended <- run() }()
		var waiting []string
		w.eventually("two agents at once", func() bool {
			waiting, _ = filepath.Glob(w.path(".sandcastle/worktrees/*/.waiting"))
			return len(waiting) == 2
		})
		for _, marker := range waiting {
			must(w.t, os.WriteFile(filepath.Join(filepath.Dir(marker), ".go-on"), nil, 0o666))
		}
		contains(w.t, (<-ended).exited(1).summary(), "the planner chose none")
		w.expectTasks("a:done b:done c:ready")
		w.expectFiles("a.txt on-dev shared")
		w.expect("cat shared", "both")
	})
}

func TestATemplateWithTheRealClaudeCode(t *testing.T) {
	w := newWorld(t)
	w.sandcastle("init", "--template", "sequential-reviewer").done()
	w.write(".sandcastle/tasks/greet.md", "# Add a greeting\n")
	model := `-command 'test -e hello || { touch hello; git add hello; git commit -qm hello; }' ` +
		`-words '<review>{"approved": true, "feedback": ""}</review> <promise>COMPLETE</promise>'`
	contains(t, w.runOffline(model, w.program()+" pipeline"), "Done: greet")
	w.expectTasks("greet:done")
	w.expect("git log --format=%s; ls .sandcastle/worktrees", "hello\nfirst")
}

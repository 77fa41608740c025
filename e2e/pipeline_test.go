package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"github.com/sandcastle-go/sandcastle/core"
)

// script writes main.star, and a config whose agent runs its prompt as a shell script.
func (w *world) script(text string, config ...string) *world {
	w.t.Helper()
	w.write(".sandcastle/main.star", text)
	w.write(".sandcastle/config.toml", strings.Join(config, "\n")+"\n[network]\nmode = 'none'\n[agent]\nname = 'command'\nrun = '''"+prelude+`eval "${1:-$(cat)}"'''`)
	w.sh("git add .; git commit -qm script")
	return w
}

func (w *world) pipeline(flags ...string) *outcome {
	w.t.Helper()
	return w.startPipeline(flags...).wait()
}

func (w *world) startPipeline(flags ...string) *process {
	w.t.Helper()
	return w.launch("", append([]string{"pipeline", "--trust"}, flags...)...)
}

func (o *outcome) printed(lines ...string) {
	o.t.Helper()
	equal(o.t, "what was printed", o.stdout, strings.Join(lines, "\n")+"\n")
}

type pipelineRun struct {
	core.Result
	Label, Kind, MergedInto string
	Outstanding             bool
}

func (o *outcome) runs() []pipelineRun {
	o.t.Helper()
	var report struct{ Runs []pipelineRun }
	must(o.t, json.Unmarshal([]byte(o.stdout), &report))
	return report.Runs
}

func TestAPipelineLaysItsKeywordsOverTheConfig(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/ask.md", `echo '<a>{"n": [{{N}}, "'$WHO'"]}</a>'`)
	w.write("web/keep", "")
	w.script(`
r = run(prompt="C f; echo $WHO $MORE", env={"MORE": args["more"]}, check=None, strategy="merge-to-head", branch=None)
print(r.status, r.merge, r.branch, len(r.commits[0].sha), r.stdout.strip(), r.check, r.output, r.saved_refs, repr(r.merge_reason), r.iterations[0].usage.cost_usd)
r = run(prompt_file=".sandcastle/ask.md", args={"N": 7}, output_tag="a", output_schema={"required": ["n"]}, profile="p", check="", branch="x")
print(r.output["n"], json.decode(json.encode(r))["branch"])
print(parallel([lambda: run(prompt="echo '<a>{}</a>'", output_tag="a", output_schema={"required": ["n"]}, branch="x")])[0].ok)
print(run(prompt="C g", branch="x").check.passed)
`, "check = 'false'", "env.WHO = 'config'", "profiles.p.env.WHO = 'profile'")
	w.pipeline("-C", "web", "--arg", "more=a,b=c").done("[1 run] | config a,b=c", "1 commit merged into main", "1 commit on the branch x").
		printed(`completed merged main 40 config a,b=c None None [] "" None`, `[7, "profile"] x`, "False", "False")
}

func TestAPipelinesErrorsHaveAPlaceAndAnExitCode(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/a.star", `load("lib/b.star", "b")`)
	w.write(".sandcastle/lib/b.star", `load("../a.star", "a")`)
	w.write(".sandcastle/lib/c.star", "def c():\n  return 1 // 0")
	w.write(".sandcastle/lib/top.star", "\n\nfail('early')")
	w.write("outside.star", "x = 1")
	w.sh("ln -s ../outside.star .sandcastle/link.star")
	w.script("")
	for script, want := range map[string]struct {
		exit int
		says string
	}{
		"print('no')\nx = (":                            {1, "main.star:2: got end of file"},
		"print('no')\nrn()":                             {1, "main.star:2: undefined: rn"},
		"print(“a”)":                                    {1, "plain quotes"},
		"\nfail('it is \x1b[2J')":                       {1, "main.star:2: it is ␛[2J"},
		"load('lib/c.star', 'c')\nc()":                  {1, "lib/c.star:2: floored division by zero\n  called from .sandcastle/main.star:2"},
		"load('lib/top.star', 'x')":                     {1, "lib/top.star:3: early"},
		"load('a.star', 'a')":                           {1, "cycle: .sandcastle/a.star → .sandcastle/lib/b.star → .sandcastle/a.star"},
		"load('../outside.star', 'x')":                  {1, "neither in .sandcastle"},
		"load('link.star', 'x')":                        {1, "neither in .sandcastle"},
		"load('.env', 'x')":                             {1, "a .star file"},
		"def f(): f()\nf()":                             {1, "more than 1000 deep"},
		"json.decode('[' * 20000000)":                   {1, "nested more than"},
		"run('p')":                                      {1, "keywords only"},
		"parallel([1])":                                 {1, "want functions"},
		"run(prompt='exit 4')":                          {1, "main.star:1: command failed"},
		"run(prompt='p', max_iteration=2)":              {2, `did you mean "max_iterations"`},
		"run(prompt='p', max_iterations='2')":           {2, "max_iterations must be a whole number"},
		"run(prompt='p', idle_timeout=90)":              {2, "with its unit"},
		"run(prompt='p', hooks={'hots': {}})":           {2, `"hooks.hots"`},
		"run(prompt='p', branch='')":                    {2, "branch is empty"},
		"run(prompt='p', profile='nope')":               {2, "unknown profile"},
		"run(prompt='p', sandbox='none')":               {2, "only for interactive use"},
		"merge('x', prompt='p')":                        {2, "does not apply to a merge"},
		"#" + strings.Repeat("x", 1<<20):                {2, "1 MiB"},
		"create_worktree().run(prompt='p', branch='y')": {2, "was settled"},
	} {
		w.write(".sandcastle/main.star", script)
		equal(t, "what was printed", w.pipeline().exited(want.exit, want.says).stdout, "")
	}
	equal(t, "the status", w.pipeline("nowhere.star", "--json").refused("no script nowhere.star").Status, core.StatusFailed)
}

func TestAScriptReadsTheSameFromAnyEditor(t *testing.T) {
	w := newWorld(t)
	const text = "\ufeffif True:\r\n\tprint(repr('''é\r\n''' + \\\r\n 'x'))\r\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{text, string(wide)} {
		w.write(".sandcastle/main.star", content)
		w.pipeline().done().printed(`"é\nx"`)
	}
}

func TestAPipelineTakesTasksThroughTheGate(t *testing.T) {
	w := newWorld(t)
	for name, text := range map[string]string{"a": "C a", "b": "C b", "c": "---\ndepends_on: [d]\n---\nC c", "d": "C d"} {
		w.write(".sandcastle/tasks/"+name+".md", text)
	}
	w.script(`
def work(task):
    run(prompt=task.body, branch=task.branch, name=task.id)
    merge(task.branch, check="! test -e a -a -e b")
    close_task(task)

print([t.id for t in tasks()], tasks()[0] == tasks()[0])
print(len([o for o in parallel([lambda t=t: work(t) for t in tasks()], limit=2) if o.ok]))
r = run(prompt="C c", strategy="merge-to-head")
close_task("c", branch=r.commits[-1].sha)
print(sorted([t.state for t in tasks(all=True)]))
`)
	o := w.pipeline("--json").exited(3, `["a", "b", "d"] True`+"\n", "\n2\n", `["done", "done", "done", "ready"]`, "stays open", "since merged into main", "not all is merged", "sandcastle merge sandcastle/task/")
	var outstanding []pipelineRun
	for _, run := range o.runs() {
		if run.Outstanding {
			outstanding = append(outstanding, run)
		}
	}
	if len(outstanding) != 1 || outstanding[0].Merge != core.MergeCheckFailed || outstanding[0].Kind != "merge" {
		t.Errorf("outstanding: %+v", outstanding)
	}
	equal(t, "exactly one of the two has landed", w.exists("a") != w.exists("b"), true)
}

func TestAPipelineMergesNothingIntoABranchThatIsCheckedOutLater(t *testing.T) {
	w := newWorld(t)
	w.script(fmt.Sprintf(`
run(prompt="C f", branch="x", hooks={"host": {"on_worktree_ready": [{"command": "git -C '%s' switch -q other"}]}})
print(target_branch, merge("x").branch)
run(prompt="test -e f && C g", branch="y")
print(merge("y", into="x").branch, parallel([create_worktree])[0].ok)
run(prompt="C h", strategy="merge-to-head")
`, w.repo))
	w.sh("git branch other")
	w.pipeline().done().printed("main main", "x True")
	w.expect("git log --format=%s other..main; git log --format=%s main..x; git rev-list --count main..other", "h\nf\ng\n0")
}

func TestWorkThatIsMergedLaterIsNotOutstanding(t *testing.T) {
	w := newWorld(t).script(`
first = run(prompt="C f", check="false")
print(first.merge, merge(first.branch).merge)
tree = create_worktree(check="test -e h")
print(tree.run(prompt="C g").merge, tree.run(prompt="C h").merge)
`)
	w.pipeline().done("since merged into main").printed("check-failed merged", "check-failed merged")
	w.expect("ls", "a.txt\nf\ng\nh")
}

func TestAPipelinesSandboxesAndWorktrees(t *testing.T) {
	w := newWorld(t).script(`
box = create_sandbox(branch="x", env={"WHO": "box"}, hooks={"sandbox": {"on_sandbox_ready": [{"command": "echo hooked >> /tmp/kept"}]}})
box.run(prompt="C f; echo $WHO >> /tmp/kept")
box.run(prompt="echo $WHO >> /tmp/kept", profile="p")
e = box.exec("cat /tmp/kept - ; echo err >&2; exit 3", stdin="in")
print(e.exit_code, e.stdout.split(), e.stderr.strip(), box.exec(["echo", "$(id)"]).stdout.strip(), box.branch)
print(parallel([lambda: box.exec("sleep 600", timeout="50ms")])[0].error)
print(box.close().status, box.close().status, parallel([lambda: box.run(prompt="true")])[0].ok)

def opens_and_fails():
    create_sandbox(branch="y")
    fail("no")
parallel([opens_and_fails])
tree = create_worktree(branch="y")
tree.run(prompt="C g")
tree.create_sandbox().exec("git commit -q --allow-empty -m left")
create_worktree()
fail("the end")
`, "strategy = 'merge-to-head'", "env.WHO = 'config'", "profiles.p.env.WHO = 'profile'")
	w.pipeline().exited(1, "main.star:18: the end").printed(`3 ["hooked", "box", "profile", "in"] err $(id) x`,
		`.sandcastle/main.star:7: the command timed out after 50ms: if it needs longer, give exec a timeout="…"`, "completed completed False")
	w.expect("git log --format=%s main..y; git log --format=%s main..x", "left\ng\nf")
	w.expectTidy("main", "x", "y")
}

func TestAPipelineDoesNotMergeWhatIsLeftAfterAFailureOrUnchecked(t *testing.T) {
	w := newWorld(t).script(`
create_worktree().create_sandbox().exec("touch f; git add f; git commit -qm f")
fail("rejected")
`)
	w.pipeline().exited(1, "rejected", "1 commit on the branch sandcastle/tmp/")
	w.script(`create_worktree(check="make test").create_sandbox().exec("touch f; git add f; git commit -qm f")`)
	w.pipeline().exited(3, "have not passed the check", "--check 'make test'")
	equal(t, "it was merged", w.exists("f"), false)
	w.expectNothingRunning()
}

func TestASlotIsRefilledWhileAnotherIsBusy(t *testing.T) {
	w := newWorld(t).script(`
box = create_sandbox(branch="x")
commands = ["until [ -e /tmp/last ]; do sleep 0.02; done; echo first", "echo second", "echo third; touch /tmp/last"]
print([o.value.stdout.strip() for o in parallel([lambda c=c: box.exec(c) for c in commands], limit=2)])
`)
	w.pipeline().done().printed(`["first", "second", "third"]`)
}

func TestASignalStopsAPipelineAndKeepsItsWork(t *testing.T) {
	w := newWorld(t).script(`
box = create_sandbox(branch="x")
parallel([lambda: box.run(prompt="C f; PAUSE"), lambda: run(prompt="C g; echo edit > e; PAUSE", branch="y"), lambda: print("never")], limit=2)
print("never")
`)
	o := w.startPipeline("--json").paused().paused().signal(syscall.SIGINT).wait().exited(130, "1 commit on the branch x", "1 commit on the branch y")
	equal(t, "the status", o.Status, core.StatusCancelled)
	lacks(t, o.stderr, "never")
	w.expect("cat .sandcastle/worktrees/*/e; git log -1 --format=%s x", "edit\nf")
	w.expectNothingRunning()

	w.write(".sandcastle/main.star", "def spin():\n  print('| paused')\n  while True: pass\nparallel([spin, spin])")
	w.startPipeline("--json").paused().signal(syscall.SIGTERM).wait().exited(143)

	w.write(".sandcastle/main.star", `run(prompt="trap '' TERM; C h; PAUSE", branch="z")`)
	p := w.startPipeline("--json").paused().signal(syscall.SIGINT)
	w.eventually("the first signal to be taken", func() bool { return strings.Contains(p.stderr.String(), "Stopping") })
	equal(t, "the status", p.signal(syscall.SIGINT).wait().exited(130).Status, core.StatusInterrupted)
	w.sandcastle("version").done("was interrupted")
	w.expect("git log -1 --format=%s z", "h")
}

func TestAScriptNeedsTrustForItsContent(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/lib/a.star", "word = 'one'")
	w.script("load('lib/a.star', 'word')\nprint(word)")
	equal(t, "what was printed", w.sandcastle("pipeline").refused(".sandcastle/main.star", ".sandcastle/lib/a.star", "sandcastle trust").stdout, "")
	w.run("true").done()
	contains(t, w.sandcastle("trust").done().stdout, "main.star", "a.star")
	w.sandcastle("pipeline").done().printed("one")
	w.write(".sandcastle/lib/a.star", "word = 'two'")
	lacks(t, w.sandcastle("pipeline").refused("a.star").stderr, "main.star")
	w.onScreen(w.program(), "pipeline").shows("a.star", "Do you agree?").press("y\r").exits(0).shows("two")

	w.write("ci/other.star", "print('other')")
	w.sandcastle("pipeline", "ci/other.star").refused("sandcastle trust FILE")
	w.sandcastle("trust", "ci/other.star").done()
	w.sandcastle("pipeline", "ci/other.star").done().printed("other")
	w.write("../own.star", "print('own')")
	w.sandcastle("pipeline", "../own.star").done().printed("own")

	w.script("print('first')", "profiles.p.hooks.host.on_worktree_ready = [{command = 'echo hook'}]")
	w.sandcastle("pipeline", "../own.star").refused("echo hook")
	w.env = append(w.env, "SANDCASTLE_TRUST=1")
	w.sandcastle("pipeline").done().printed("first")
}

func TestAnAgentCannotChangeWhatAPipelineRuns(t *testing.T) {
	w := newWorld(t)
	w.write("ci/first.star", `x = run(prompt="echo 'word = \"changed\"' > ci/second.star", strategy="head")`)
	w.write("ci/second.star", "word = 'trusted'")
	w.write("ci/main.star", "load('first.star', 'x')\nload('second.star', 'word')\nprint(word)")
	w.script("").pipeline("ci/main.star").done().printed("trusted")
	contains(t, w.read("ci/second.star"), "changed")

	w.write("setup.sh", "true")
	w.script(`
run(prompt="echo 'touch ~/planted' > setup.sh; git commit -qam setup")
run(prompt="true")
`, "strategy = 'merge-to-head'", "hooks.host.on_worktree_ready = [{command = 'sh setup.sh'}]")
	w.pipeline().refused("main.star:3", "setup.sh")
	equal(t, "the agent's script ran on the host", w.exists("../planted"), false)
}

func TestAPipelinesLiveRows(t *testing.T) {
	w := newWorld(t).script(`
print("before \033]0;title\007")
parallel([lambda i=i: run(prompt="printf 'busy %d \\033]0;title\\007'; sleep 600" % i, branch="b%d" % i) for i in range(3)])
`)
	s := w.onScreen(w.program(), "pipeline", "--trust").shows("before ␛]0;title␇")
	for i := range 3 {
		s.showsRows(3, 100, fmt.Sprintf("b%d  Agent working", i), fmt.Sprintf("busy %d ␛]0;title␇", i))
	}
	s.resize(20, 3).showsRows(2, 20, "… and 2 more")
	s.resize(100, 30).showsRows(3, 100, "busy 2")
	s.press("\x03").exits(130).shows("Stopping", "Cancelled.")
	lacks(t, s.shown.String(), "\x1b]0;")
}

// showsRows waits for a frame of the live view that has so many rows, which fit the width.
func (s *screen) showsRows(rows, width int, texts ...string) {
	s.t.Helper()
	s.eventually(fmt.Sprintf("%d rows with %q", rows, texts), func() bool {
		frames := strings.Split(s.shown.String(), "\x1b[?7l")
		frame, _, whole := strings.Cut(frames[len(frames)-1], "\x1b[?7h")
		frame = controls.ReplaceAllString(frame, "")
		lines := strings.Split(frame, "\n")
		return whole && len(lines) == rows && !slices.ContainsFunc(lines, func(line string) bool { return len([]rune(line)) >= width }) &&
			!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(frame, text) })
	})
}

var controls = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]|\r`)

func TestTheLiveRowsStepAsideForAnInteractiveAgent(t *testing.T) {
	w := newWorld(t).script(`
tree = create_worktree(branch="x")
box = tree.create_sandbox()
def meanwhile():
    box.exec("until [ -e /tmp/begun ]; do sleep 0.02; done")
    print("held back")
    box.exec("touch /tmp/printed")
talk = "echo begun; touch /tmp/begun; until [ -e /tmp/printed ]; do sleep 0.02; done; echo name?; read -r name; C $name; echo bye"
print("commits:", len(parallel([meanwhile, lambda: box.interactive(prompt=talk)])[1].value.commits))
`, "max_iterations = 5")
	s := w.onScreen(w.program(), "pipeline", "--trust").shows("name?").press("typed\r").exits(0).shows("held back", "commits: 1")
	_, lent, _ := strings.Cut(s.shown.String(), "begun")
	lent, _, _ = strings.Cut(lent, "bye")
	lacks(t, lent, "held back", "\x1b[?7l")
	w.expect("git log -1 --format=%s x", "typed")
}

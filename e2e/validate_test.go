package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

type finding struct {
	File, Message string
	Line          int
}

func (w *world) validate(flags ...string) (problems, warnings []finding) {
	w.t.Helper()
	o := w.sandcastle(append([]string{"validate", "--json=true"}, flags...)...)
	var report struct{ Findings, Warnings []finding }
	must(w.t, json.Unmarshal([]byte(o.stdout), &report))
	o.exited(min(len(report.Findings), 1) * 2)
	return report.Findings, report.Warnings
}

// expectFindings checks that main.star has the problems that its comments announce, as
// in `# ! one ! another`, and that there is no other.
func (w *world) expectFindings(flags ...string) {
	w.t.Helper()
	problems, _ := w.validate(flags...)
	for i, line := range strings.Split(w.read(".sandcastle/main.star"), "\n") {
		_, announced, _ := strings.Cut(line, "#")
		for _, want := range strings.Split(announced, " ! ")[1:] {
			at := slices.IndexFunc(problems, func(f finding) bool {
				return f.File == ".sandcastle/main.star" && f.Line == i+1 && strings.Contains(f.Message, want)
			})
			if at < 0 {
				w.t.Errorf("line %d, %s: %q was not found", i+1, line, want)
			} else {
				problems = slices.Delete(problems, at, at+1)
			}
		}
	}
	for _, f := range problems {
		w.t.Errorf("a false alarm: %+v", f)
	}
}

func (w *world) withPrompts() *world {
	w.write("plain.md", "Work.")
	w.write("task.md", "Do {{TASK}} on {{SOURCE_BRANCH}}.")
	w.write("broken.json", `{"type": 3}`)
	return w
}

func TestValidateFindsEveryRefusal(t *testing.T) {
	w := newWorld(t).withPrompts().script(`
run(prompt="p", sandbox="none")                                  # ! only for interactive use
run(prompt="p", sandbox="kubernetes", strategy="head")           # ! the sandbox kubernetes
run(prompt="p", copy=["a"])                                      # ! copy does not go with
run(prompt="p", resume_session="s", max_iterations=2)            # ! one iteration ! has no sessions
run(prompt="<a>", output_tag="a", max_iterations=2)              # ! structured output
run(prompt="p", args={"A": 1})                                   # ! inline prompt
run(prompt_file="plain.md", args={"SOURCE_BRANCH": 1})           # ! built-in
run(prompt="p", prompt_file="plain.md")                          # ! both
run()                                                            # ! no prompt
run(prompt="p", agent="comand", sandbox={"memroy": 1})           # ! "command" ! unknown option "memroy"
run(prompt="p", brnch="x", retries="3", profile="p")             # ! "branch" ! whole number ! unknown profile
run(prompt_file="gone.md", branch="a..b")                        # ! does not exist ! valid branch name
run(prompt_file="task.md", output_tag="a", output_schema="broken.json") # ! {{TASK}} ! <a> ! broken.json
run(prompt="<a>", output_tag="a", output_schema={"type": 3})     # ! schema
run(prompt="p", strategy="head", check="true")                   # ! no merge to check
run(prompt="p", sandbox="docker")                                # ! no .sandcastle/Dockerfile
interactive(max_iterations=2)                                    # ! at a terminal
merge("a b", prompt="p")                                         # ! valid branch name ! does not apply
merge()                                                          # ! missing argument
create_sandbox()                                                 # ! named branch
create_worktree(strategy="head")                                 # ! makes no worktree
create_sandbox(branch="x").run(prompt="p", branch="y")           # ! was settled
tasks(tracker="gitlab")                                          # ! gitlab
close_task("a", brnch="x")                                       # ! brnch
parallel([run(prompt="p")])                                      # ! want functions
parallel([], limit=0)                                            # ! at least 1
create_sandbox(branch="x").exec("true", timeout=3)               # ! its unit
rn()                                                             # ! undefined: rn
load("gone.star", "x")                                           # ! no file
`)
	w.expectFindings()
	w.expect("git status --porcelain --ignored; git branch; ls .git/sandcastle 2>/dev/null || true", "* main")
}

func TestValidateFollowsTheScriptsText(t *testing.T) {
	w := newWorld(t).withPrompts()
	w.write(".sandcastle/lib.star", "FOLDER = 'prompts'\ndef options(name):\n  return {'prompt_file': '%s/%s.md' % (FOLDER, name)}")
	w.script(`
load("lib.star", "options", "absent")                            # ! does not define absent
REVIEW = False
BASE = {"prompt_file": "task.md", "max_iterations": 2}

def never_called(task):
    if task.title:
        run(prompt_file="task.md", args={"TSK": task.body}, branch=task.branch) # ! {{TASK}}
    run(prompt_file="task.md", args={"TASK": task.body}, output_tag="verdict") # ! does not contain
    run(prompt=task.body, max_iteration=task.count)              # ! "max_iterations"
    run(prompt=task.body, agent={"name": "comand", "run": task.body}) # ! unknown agent
    task.box.run(prompt_file="gone.md", **task.more)             # ! gone.md

def step(name, **more):
    return run(prompt_file=name + ".md", **more)                 # ! second.md ! "chek"

if REVIEW:
    run(**options("review"))                                     # ! prompts/review.md
else:
    run(**dict(BASE, name="n"))                                  # ! {{TASK}}
for name in ["plain", "second"]:
    step(name)
step("plain", chek="x").comits                                   # ! "commits"
step()                                                           # ! needs an argument for name
parallel([lambda f=f: run(prompt_file=f) for f in ["plain.md", "third.md"]]) # ! third.md
for t in tasks():
    box = create_sandbox(branch=t.brnch, max_iterations=3)       # ! "branch"
    box.run(prompt="<a>" + t.body, output_tag="a")               # ! structured output
    box.exce("true")                                             # ! "exec"
run(prompt_file=args["file"])                                    # ! given.md
print("n: " + 1)                                                 # ! string + int
`).expectFindings("--arg", "file=given.md")
}

func TestValidateRaisesNoFalseAlarm(t *testing.T) {
	w := newWorld(t).withPrompts()
	w.write(".sandcastle/prompt.md", "Only for {{RUN}}.")
	w.script(`
FILE = None
if FILE:
    run(prompt_file=FILE)
OPTIONS = {"prompt_file": "task.md"}
def later():
    run(**OPTIONS)
def fill(options):
    options["args"] = {"TASK": "t"}
fill(OPTIONS)

values = {}
for _ in range(2):
    if values:
        run(prompt_file="task.md", args=values)
    values.update(TASK="t")
nested = {"args": {}}
for key in ["TASK"]:
    nested.get("args")[key] = "t"
run(prompt_file="task.md", **nested)

file = "gone.md"
if args.get("a"):
    file = "plain.md"
    run(prompt_file=file)
else:
    file = "plain.md"
run(prompt_file=file)

def either(kind, value, tag=None):
    if kind == "file":
        return run(prompt_file=value)
    if not tag:
        return run(prompt=value)
    run(prompt=value, output_tag=tag)
either("file", "plain.md")
either("text", "no such file")

def vague(x, **more):
    run(prompt=x.body, output_tag="a", copy=["a"], branch=x.branch, max_iterations=x.n)
    run(prompt_file=x.file, args={"A": 1}, output_tag=x.tag, output_retries=1)
    run(prompt_file="task.md", args=x.args, check=x.check, check_retries=1, copy=["a"])
    run(prompt_file="task.md", args={"TASK": x.body + "<a>"}, output_tag="a")
    run(prompt_file="task.md", profile=x.profile)
    run(prompt="p", agent={"name": "claude-code", "model": x.model}, sandbox=x.sandbox)
    run(prompt="p", agent={"name": x.name, "effort": "high"}, strategy="branch", branch=x.branch)
    run(prompt="p", resume_session=x.id, fork_session=True, strategy=x.strategy, branch="b")
    run(copy=["a"], **more)
    run(prompt=x.prompt, prompt_file="plain.md")
    merge(x.branch, into=x.into)
    merge(branch=x.branch, resolve=True)
    create_sandbox(**more).run(prompt="p", branch="b")
    create_sandbox(branch=x.branch, args=x.args).run(prompt_file="task.md")
    close_task(x, branch=x.branch)
    parallel(x.functions, limit=x.limit)
    tasks(all=x.all)

run(prompt="p", branch="made")
run(prompt="p", branch="next", base_branch="made")
merge("made", into="next")
interactive(sandbox="none", network={"mode": ""})
tree = create_worktree(copy=["a"])
tree.run(prompt="p")
tree.create_sandbox().run(prompt="p", strategy="merge-to-head")
def again(n):
    return again(n - 1) if n else struct(a=1).a
again(3)
`).expectFindings()
}

func TestValidateChecksTheConfigAndItsProfiles(t *testing.T) {
	w := newWorld(t)
	contains(t, w.sandcastle("validate").done().stdout, "No problems")
	w.write(".sandcastle/prompt.md", "Do {{TASK}}.")
	contains(t, w.sandcastle("validate").exited(2).stdout, "{{TASK}}")
	w.sandcastle("validate", "--arg", "TASK=t").done()

	w.configure("prompt = 'p'\n[profiles.a]\nstrategy = 'merge'\n[profiles.b.tracker]\nname = 'gitlab'\n[profiles.c.agent]\nmodl = 'm'")
	contains(t, w.sandcastle("validate").exited(2).stdout, "profile a: unknown strategy", "profile b: ", "profile c: ", `"model"`, "3 problems")

	w.configure("chek = 'x'\n\nstratgy = 'head'")
	w.write(".sandcastle/main.star", "\nrun(prompt_file='gone.md', profile='p')")
	contains(t, w.sandcastle("validate").exited(2).stdout, `.sandcastle/config.toml:1: error: unknown key "chek"`, "config.toml:3: ", "main.star:2: error: the prompt file", "3 problems")

	w.configure("sandbox.name = 'comand'")
	w.write(".sandcastle/main.star", "run(prompt='a')\nrun(prompt='b')")
	contains(t, w.sandcastle("validate").exited(2).stdout, "1 problem to mend")
	contains(t, w.sandcastle("validate", "nowhere.star").exited(2).stdout, "no script nowhere.star")
}

func TestValidateWarnsAndRunsNothing(t *testing.T) {
	w := newWorld(t).withPrompts().script(`
run(prompt_file="plain.md", args={"UNUSED": 1}, hooks={"host": {"on_worktree_ready": [{"command": "touch ~/ran"}]}})
parallel([lambda: run(prompt=t.body) for t in tasks()])
while True:
    big = "x" * 1000000000
`, "tracker.list = 'touch ~/ran'")
	problems, warnings := w.validate()
	equal(t, "the problems", len(problems), 0)
	said, _ := json.Marshal(warnings)
	contains(t, string(said), "UNUSED is not used", "lambda t=t", "sandcastle trust")
	w.validate("--trust")
	equal(t, "something ran", w.exists("../ran"), false)
}

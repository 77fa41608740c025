package e2e

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func TestRefusalsMakeNothing(t *testing.T) {
	w := newWorld(t)
	w.write("../p.md", "{{A}} and {{B}} in <r>")
	w.write("../bad.json", "{")
	for flags, says := range map[string]string{
		"--sandbox none":                    "none",
		"--copy deps":                       "copy does not go with",
		"--branch x --copy ../home":         "cannot copy",
		"--branch x --copy .git/config":     "cannot copy",
		"--output-tag r --max-iterations 2": "one iteration",
		"--output-tag r":                    "does not contain <r>",
		"--output-schema ../bad.json":       "need an output tag",
		"--prompt <r> --output-tag r --output-schema ../bad.json": "bad.json",
		"--arg A=1":             "inline prompt",
		"--prompt-file ../p.md": "{{B}}",
		"--prompt-file ../p.md --arg SOURCE_BRANCH=x": "SOURCE_BRANCH",
		"--prompt-file ../p.md --prompt p":            "both",
		"--prompt-file absent.md":                     "does not exist",
		"--agent comand":                              `did you mean "command"`,
		"--sandbox dokcer":                            `did you mean "docker"`,
		"--sandbox ../../bin/sh":                      "unknown sandbox",
		"--agent-opt rnu=x":                           `did you mean "run"`,
		"--model m":                                   `unknown option "model"`,
		"--sandbox docker --sandbox-opt pids=many":    "pids",
		"--strategy merge":                            `did you mean "merge-to-head"`,
		"--strategy branch":                           "needs a name",
		"--strategy head --branch x":                  "goes with the strategy branch",
		"--branch a..b":                               "not a valid branch name",
		"--branch=-x":                                 "not a valid branch name",
		"--branch=":                                   "--branch is empty",
		"--branch x --base-branch absent":             "does not exist",
		"--completion-signal=":                        "empty",
		"--max-iterations 0":                          "at least 1",
		"--retries -1":                                "retries",
		"--idle-timeout 90":                           "unit",
		"--network-mode nome":                         `did you mean "none"`,
		"--env 1A=x":                                  "not a variable's name",
		"--profile absent":                            "unknown profile",
		"--no-such-flag":                              "unknown flag",
		"stray":                                       "--prompt",
	} {
		o := w.run("touch ran", strings.Fields(flags)...).refused(says)
		equal(t, flags+": the status", o.Status, core.StatusFailed)
		contains(t, o.Error, says)
	}
	w.sandcastle("run", "--json").refused("no prompt")
	w.sandcastle("run", "--json", "--agent", "command", "--prompt", "p").refused("run is required")
	w.sandcastle("rnu").refused("run")
	w.sh("git switch -q --detach")
	w.run("true", merge...).refused("detached")
	w.expect("ls -A; ls .git | grep sandcastle || true", ".git\na.txt")
}

func TestARepositoryNeedsACommit(t *testing.T) {
	w := newWorld(t)
	w.sh("rm -rf .git a.txt")
	w.run("true").refused("not in a git repository")
	w.run("true", "-C", "absent").refused("absent")
	w.sh("git init -q")
	o := w.run("true", merge...).refused("first commit")
	equal(t, "the lines of the error", strings.Count(o.stderr, "\n"), 0)
	w.expect("ls -A; ls .git | grep sandcastle || true", ".git")
}

func TestConfigErrorsNameTheirPlace(t *testing.T) {
	w := newWorld(t)
	for config, says := range map[string]string{
		"\nmax_iteration = 2":                           `config.toml:2: unknown key "max_iteration": did you mean "max_iterations"?`,
		"[hooks.sandbox]\non_sandbox_redy = []":         `did you mean "on_sandbox_ready"?`,
		"[[hooks.host.on_sandbox_ready]]\ncomand = 'x'": `did you mean "command"?`,
		"[profiles.p]\nstratgy = 'head'":                `did you mean "strategy"?`,
		"[agnet]\nname = 'x'":                           `did you mean "agent"?`,
		"max_iterations = '5'":                          "max_iterations must be a whole number",
		"agent = 'command'":                             "agent must be a table",
		"idle_timeout = 90":                             "unit",
		"copy = [1]":                                    "copy must be a list of strings",
		"strategy = “head”":                             "curly quotes",
		"strategy = 'head'\nstrategy = 'head'":          "strategy",
		"protected = ['../x']":                          "cannot be a protected path",
		"version = 2\nnew = 1":                          "upgrade Sandcastle",
		"[sandbox]\nmount = []":                         `did you mean "mounts"?`,
		"hooks.host.on_sandbox_ready = [{command = 'x', sudo = true}]": "only for hooks in the sandbox",
	} {
		w.write(".sandcastle/config.toml", config)
		w.run("true").refused(says)
	}
}

func TestFlagsOverrideAProfileWhichOverlaysTheConfig(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/prompt.md", "{{WHO}} ")
	w.configure("\uFEFFstrategy = 'merge-to-head'\r\nmax_iterations = 2\r\n" + `
args = {WHO = "base"}
env = {A = "base", B = "base"}
[agent]
name = "claude-code"
model = "dropped with its agent"
[profiles.script]
max_iterations = 1
env.B = "profile"
[profiles.script.agent]
name = "command"
run = 'cat; echo $A $B $(git branch --show-current | cut -c1-14)'`)
	run := func(flags ...string) string {
		return w.sandcastle(append([]string{"run", "--json", "--profile", "script"}, flags...)...).done().Stdout
	}
	equal(t, "the profile", run(), "base base profile sandcastle/tmp\n")
	equal(t, "the flags", run("--env", "A=flag", "--arg", "WHO=flag", "--branch", "x"), "flag flag profile x\n")
	equal(t, "an inline prompt", run("--prompt", "inline ", "--strategy", "head"), "inline base profile main\n")
}

func TestABadCommandLineFailsInTheCommandsOwnJSON(t *testing.T) {
	w := newWorld(t)
	for command, field := range map[string]string{
		"run": "commits", "resume": "commits", "work": "tasks", "report": "tasks", "tasks": "tasks", "pipeline": "runs", "validate": "findings",
	} {
		contains(t, w.sandcastle(command, "--json", "--nonsense").exited(2, "--nonsense").stdout, `"`+field+`": []`, `"error": "unknown flag`)
	}
	lacks(t, w.sandcastle("doctor", "--json", "--nonsense").exited(2, "--nonsense").stdout, "commits")
}

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func (w *world) configure(toml string) {
	w.t.Helper()
	w.write(".sandcastle/config.toml", toml)
	w.sh("git add .sandcastle/config.toml; git commit -qm config")
}

func TestAFailedHookEndsTheRunAndLeavesNothing(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		for _, list := range []string{"sandbox.on_sandbox_ready", "host.on_sandbox_ready", "host.on_worktree_ready"} {
			w.configure("[[hooks." + list + "]]\ncommand = 'touch litter; echo nope >&2; exit 7'")
			o := w.run("echo ran", "--branch", "x", "--trust").failed("echo nope >&2; exit 7", "exited with 7", "\nnope")
			equal(t, "the agent's words", o.Stdout, "")
			w.expectTidy("main")
		}
	})
}

func TestAHookIsStoppedAtItsLimit(t *testing.T) {
	w := newWorld(t)
	for _, side := range []string{"sandbox", "host"} {
		w.configure("[[hooks." + side + ".on_sandbox_ready]]\ncommand = 'sleep 600 & sleep 600'\ntimeout = '100ms'")
		w.run("true", append(merge, "--trust")...).failed("sleep 600", "timed out after 100ms")
		w.expectTidy("main")
	}
	w.configure("hook_timeout = '1ms'\n[[hooks.sandbox.on_sandbox_ready]]\ncommand = 'sleep 0.3'\ntimeout = '1m'")
	w.run("true").done()
}

func TestHooksRunInOrderAndTheTwoListsSideBySide(t *testing.T) {
	w := newWorld(t)
	w.write("ignored/dep", "copied")
	w.sh("echo 'ignored\nstep*' > .git/info/exclude")
	w.configure(`copy = ["ignored"]
strategy = "merge-to-head"
[hooks.host]
on_worktree_ready = [{command = "test -f ignored/dep; touch step1"}]
on_sandbox_ready = [{command = "touch step2; until [ -e step3 ]; do sleep 0.01; done"}]
[hooks.sandbox]
on_sandbox_ready = [
  {command = "test -f step1; until [ -e step2 ]; do sleep 0.01; done; touch step3; sleep 0.2; touch step4"},
  {command = "test -f step4; sleep 600 & echo $! > /tmp/server"},
]`)
	w.run("kill -0 $(cat /tmp/server) && C f", "--trust").merged(1)
	w.expectTidy("main")
}

func TestSudoHooks(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		w.configure(`hooks.sandbox.on_sandbox_ready = [{command = "echo installed > /usr/local/tool; chown 5:5 /usr/local/tool", sudo = true}]`)
		if o := w.run("cat /usr/local/tool"); w.container == "" {
			o.refused("native has no root")
		} else {
			equal(t, "the agent's words", o.done().Stdout, "installed\n")
		}
	})
}

func TestASandboxThatCannotStartLeavesNothing(t *testing.T) {
	w := newWorld(t).withDocker()
	w.run("true", append(merge, "--sandbox-opt", "image=sandcastle:absent")...).failed("docker build", "sandcastle:absent")
	w.run("true", append(merge, "--sandbox-opt", "runtime=absent")...).exited(1, "absent")
	w.expectTidy("main")
}

func TestADockerfileSelectsDocker(t *testing.T) {
	w := newWorld(t).withDocker()
	w.sandbox = w.sandbox[2:]
	w.write(".sandcastle/Dockerfile", "FROM scratch\n")
	w.run("true").done("command in docker")
}

func TestCopyMakesIndependentFiles(t *testing.T) {
	w := newWorld(t)
	w.sh(`echo deps > .git/info/exclude; mkdir -p deps/sub; echo 1 > deps/sub/f; echo 2 > deps/run; chmod 751 deps/run
		ln -s sub/f deps/link; mkfifo deps/pipe; echo local > 'un,tracked'`)
	o := w.run("cat deps/link 'un,tracked'; readlink deps/link; stat -c '%a %h' deps/run; echo changed > deps/sub/f; C f",
		append(merge, "--copy", "deps", "--copy", "un,tracked", "--copy", "absent")...).merged(1).done("absent is not copied")
	equal(t, "what the agent saw", o.Stdout, "1\nlocal\nsub/f\n751 1\n")
	equal(t, "the user's file", w.read("deps/sub/f"), "1\n")
	equal(t, "the preserved worktree", o.PreservedWorktreePath, "")
	w.run("echo more >> 'un,tracked'", append(merge, "--copy", "un,tracked")...).done().preserved("un,tracked")
}

func TestCommitsCarryTheRepositorysIdentity(t *testing.T) {
	w := newWorld(t)
	w.sh(`git config user.name 'Local "Q" \ Name'`)
	global := w.read("../.gitconfig")
	var runs []*process
	for n := range 10 {
		runs = append(runs, w.start(fmt.Sprintf("git config --global user.name Agent; C f%d", n), merge...))
	}
	for _, run := range runs {
		run.wait().merged(1)
	}
	equal(t, "the global config", w.read("../.gitconfig"), global)
	w.expect("git log --min-parents=1 --format='%an/%cn' | sort -u", `Local "Q" \ Name/Local "Q" \ Name`)
}

func TestCommitsHaveADefaultIdentity(t *testing.T) {
	w := newWorld(t)
	w.write("../.gitconfig", "")
	w.run("C f").merged(1)
	w.expect("git log -1 --format='%an %ae'", "Sandcastle sandcastle@localhost")
}

func TestSigningIsLeftOut(t *testing.T) {
	w := newWorld(t)
	p := w.start("PAUSE; C f", merge...).paused()
	w.sh("C g")
	p.goOn().wait().merged(1)
	w.sh("git config commit.gpgsign true; git config gpg.program false; git config merge.verifySignatures true; git config branch.main.mergeOptions --no-ff")
	p = w.start("PAUSE; C h", merge...).paused()
	w.sh("git commit -q --no-gpg-sign --allow-empty -m moved")
	p.goOn().wait().merged(1)
	w.expectTidy("main")
}

func TestCommitHooksRunInTheSandbox(t *testing.T) {
	w := newWorld(t)
	const hook = "#!/bin/sh\necho \"hooked in $PWD\" > \"$1\"\n"
	w.write("scripts/msg", hook)
	w.write("hooks/commit-msg", strings.Replace(hook, "hooked", "tracked", 1))
	w.sh("git add .; git commit -qm hooks; ln -s ../../scripts/msg .git/hooks/commit-msg")
	w.run("C f", merge...).merged(1)
	w.expect("git log -1 --format=%s", "hooked in /home/agent/workspace")
	w.sh(`git config core.hooksPath "$PWD/hooks"`)
	w.run("C f", merge...).merged(1)
	w.expect("git log -1 --format=%s", "tracked in /home/agent/workspace")
}

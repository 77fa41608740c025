package e2e

import (
	"cmp"
	"strings"
	"syscall"
	"testing"
)

func TestAKilledRunIsRecoveredByTheNextCommand(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *world, strategy []string) {
		w.start("trap '' TERM HUP; C f; C g; echo edit > e; setsid sleep 600 & PAUSE", strategy...).paused().signal(syscall.SIGKILL).wait()
		w.eventually("everything to end by itself", func() bool { return len(w.processes()) == 0 })

		said := w.sandcastle("version").done("was interrupted", "its commits (2) are on").stderr
		w.expectNothingRunning()
		worktree := w.repo
		if _, path, kept := strings.Cut(said, "kept at "); kept {
			worktree = path
		}
		w.expect("cd "+worktree+"; git log --format=%s; git status --porcelain; cat e", "g\nf\nfirst\n?? e\nedit")
		contains(t, said, w.sh("git -C "+worktree+" branch --show-current"))
		equal(t, "the next command's warnings", w.sandcastle("version").done().stderr, "")
	})
}

func TestARunKilledBeforeItsAgentLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.configure("hooks.sandbox.on_sandbox_ready = [{command = 'echo \"| paused\"; sleep 600'}]")
	w.start("true", merge...).paused().signal(syscall.SIGKILL).wait()
	w.run("true", "--strategy", "bad").refused("was interrupted")
	w.expectTidy("main")
}

func TestCommitsAreRecoveredFromADeletedWorktree(t *testing.T) {
	w := newWorld(t)
	w.start("C f; PAUSE", "--branch", "x").paused().signal(syscall.SIGKILL).wait()
	w.eventually("the agent to end", func() bool { return len(w.processes()) == 0 })
	w.sh("git clean -ffdxq")
	w.run("C g", "--branch", "x").done().committed(1)
	w.expect("git log --format=%s x", "g\nf\nfirst")
	w.expectTidy("main", "x")
}

func TestACrashedPluginFailsItsRunAndLosesNothing(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		for _, plugin := range []string{"sandcastle-plugin-agents", "sandcastle-plugin-" + cmp.Or(w.container, "native")} {
			p := w.start("C f; echo edit > e; PAUSE", merge...).paused()
			for pid, commandLine := range w.processes() {
				if strings.HasSuffix(commandLine, plugin+" ") {
					must(t, syscall.Kill(pid, syscall.SIGKILL))
				}
			}
			o := p.wait().failed(plugin, "crashed").committed(1)
			equal(t, "the edit", w.read(o.preserved("e")), "edit\n")
			w.expectNothingRunning()
		}
	})
}

func TestAProgramThatIsNoPlugin(t *testing.T) {
	w := newWorld(t)
	w.write("../.local/share/sandcastle/plugins/sandcastle-plugin-chatty", "#!/bin/sh\necho 'its own trouble' >&2\necho hello\nexec sleep 600\n")
	w.run("true", "--sandbox", "chatty").failed("sandcastle-plugin-chatty", "hello", "its own trouble")
	w.expectNothingRunning()
}

func TestAStoreFromALaterVersionIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.run("true").done()
	// Byte 63 of an SQLite file is the last of its user_version.
	w.sh(`printf '\143' | dd of=.git/sandcastle/state.db bs=1 seek=63 conv=notrunc 2>/dev/null`)
	w.run("true").failed("version 99", "upgrade Sandcastle")
}

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"
)

func (w *world) interactive(script string, flags ...string) *screen {
	w.t.Helper()
	return w.onScreen(w.program(), slices.Concat([]string{"interactive", "--agent", "command", "--agent-opt", "run=" + prelude + script}, w.sandbox, flags)...)
}

func TestAnInteractiveAgentHasARealTerminal(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		s := w.interactive(`trap 'echo "got Ctrl-C"' INT; echo "prompt: $1, size: $(stty size), $TERM"
			until [ "$(stty size)" = "40 120" ]; do sleep 0.05; done; echo resized
			read -r name || read -r name; C "$name"`, append(merge, "--network-mode", "none", "--prompt", "-first $(one)")...)
		s.shows("prompt: -first $(one), size: 30 100, xterm-256color").resize(120, 40).shows("resized")
		s.press("\x03").shows("got Ctrl-C").press("typed\r").exits(0).shows("1 commit merged into main")
		equal(t, "the typed file is merged", w.exists("typed"), true)
		w.expectTidy("main")
	})
}

func TestTheTerminalIsRestoredOnAnyExit(t *testing.T) {
	w := newWorld(t)
	const fullScreen = `printf '\033[?1049h\033[?25l\033[?1000;1006h\033[3;9r'; C f; echo ready; `
	w.interactive(fullScreen+"exit 5", "--branch", "x").exits(1).shows("\x1b[?1049l", "\x1b[?25h", "\x1b[?1006l", "\x1b[r", "exited with code 5", "1 commit on the branch x")

	s := w.interactive(fullScreen+"sleep 600", "--branch", "y").shows("ready")
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	s.exits(143).shows("\x1b[?1049l", "1 commit on the branch y")

	s = w.interactive(fullScreen+"sleep 600", "--branch", "z").shows("ready")
	for pid, commandLine := range w.processes() {
		if strings.HasSuffix(commandLine, "sandcastle-plugin-native ") {
			must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	s.exits(1).shows("\x1b[?1049l", "crashed", "1 commit on the branch z")
}

func TestAShellInTheAgentsSandbox(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/prompt.md", "is for run alone")
	w.write(".sandcastle/.env", "WHO=agent")
	w.configure("max_iterations = 5")
	s := w.onScreen(w.program(), "shell", "--branch", "x").shows("$")
	s.press("echo $WHO in $PWD; touch f; git add f; git commit -qm f; exit 4\r").exits(4).shows("agent in /home/agent/workspace", "1 commit on the branch x")

	o := w.launch("echo piped; echo apart >&2", "shell").wait().done("apart")
	equal(t, "the piped shell's output", o.stdout, "piped\n")
	w.sandcastle("interactive").refused("needs a terminal")
}

func TestNoSandboxIsForInteractiveUseAlone(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "MINE=host")
	w.sh("git init -q nested; echo nested > .git/info/exclude")
	w.sandbox = []string{"--sandbox", "none"}
	w.run("true").refused("only for interactive use")
	w.interactive(`echo "$MINE in $PWD"; C f`).exits(0).shows("host in "+w.repo, "1 commit merged into main")
	w.interactive("C g; C h", merge...).exits(0).shows("2 commits merged into main")
	w.interactive("C i", "--branch", "x").exits(0).shows("1 commit on the branch x")
	w.interactive("C .sandcastle/config.toml", merge...).exits(3).shows("held")
	w.expect("ls . nested/.git/HEAD; git status --porcelain", "nested/.git/HEAD\n\n.:\na.txt\nf\ng\nh\nnested")

	w.sandbox = nil
	w.configure("sandbox.name = 'none'")
	w.interactive("true").shows("with no sandbox", "Do you agree?").press("n\r").exits(2)
	w.interactive("echo on the host").shows("Do you agree?").press("y\r").exits(0).shows("on the host")
}

func TestTheLiveView(t *testing.T) {
	w := newWorld(t)
	s := w.onScreen(w.program(), "run", "--prompt", "p", "--max-iterations", "2", "--agent", "command", "--agent-opt",
		"run="+prelude+`C f; printf 'a \033]0;title\007 half line'; sleep 600`)
	s.shows("Agent working", "iteration 1/2", "| a ␛]0;title␇ half line").press("\x03").exits(130).shows("Stopping", "Cancelled.", "1 commit merged into main")
	lacks(t, s.shown.String(), "\x1b]0;")
}

func TestShellCompletion(t *testing.T) {
	w := newWorld(t)
	w.configure("[profiles.review]")
	for flag, want := range map[string]string{"--profile": "review", "--strategy": "merge-to-head", "--agent": "claude-code", "--sandbox": "native"} {
		contains(t, w.sandcastle("__complete", "run", flag, "").done().stdout, want+"\n")
	}
	w.write("../completion", w.sandcastle("completion", "bash").done().stdout)
	w.expect("bash -c '. ../completion; complete -p sandcastle' | grep -c __start_sandcastle", "1")
}

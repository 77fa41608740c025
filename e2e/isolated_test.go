package e2e

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

// withFaraway gives the world an isolated provider, whose sandboxes are folders in w.far.
func (w *world) withFaraway() *world {
	w.sandbox = w.isolatedFlags()
	return w
}

// isolatedFlags choose that provider for one run.
func (w *world) isolatedFlags() []string {
	if w.far == "" {
		w.withOutsidePlugin().far = filepath.Join(w.dir, "far")
		must(w.t, os.Mkdir(w.far, 0o777))
	}
	return []string{"--sandbox", "faraway", "--sandbox-opt", "dir=" + w.far}
}

// everyWay has the flags of each strategy, and of an isolated run.
func (w *world) everyWay() [][]string {
	return append(slices.Collect(maps.Values(strategies)), w.isolatedFlags())
}

func (w *world) farSandboxes() []string {
	if w.far == "" {
		return nil
	}
	found, _ := filepath.Glob(filepath.Join(w.far, "*", "workspace"))
	for i := range found {
		found[i] = filepath.Base(filepath.Dir(found[i]))
	}
	return found
}

func TestAnIsolatedRunIsMergedByDefault(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.sh("C .sandcastle/prompt.md; git branch other; git tag -am v1 v1; git update-ref refs/remotes/origin/main HEAD")
	o := w.run("git status --porcelain; git log --format=%s other v1 origin/main main; C f").merged(1)
	equal(t, "the agent's words", o.Stdout, ".sandcastle/prompt.md\nfirst\n")
	w.expect("cat f .sandcastle/prompt.md", "x\nx")
	w.expectTidy("main", "other", "origin/main", "v1")
}

func TestCommitsKeepTheirIDsAcrossASync(t *testing.T) {
	w := newWorld(t).withFaraway()
	o := w.run(`set -e; { git switch -qc side; C s; git switch -q -; head -c 300000 /dev/urandom > binary; git add binary; git commit -qm binary
		git merge -q --no-edit side; git branch -d side; git commit -q --allow-empty -m empty
		for name in ' a b ' -dash 'q"uo\te' 'é*' "$(printf 'new\nline')" "$(printf 'bad\377')" ':(glob)x'; do echo x > "./$name"; done
		git add -A; git commit -qm odd; git gc -q; } >&2; git rev-list --reverse --topo-order main..HEAD`).merged(5)
	equal(t, "the ids", w.sh("git rev-list --reverse --topo-order main@{1}..main")+"\n", o.Stdout)
	w.expectTidy("main")
}

// listing describes every file that is not ignored, with its kind, mode and content.
const listing = `find . -name .git -prune -o -name ignored -prune -o ! -type d -printf '%p %y %l ' \( -type f -perm -100 -printf x -o -true \) \( -type f -exec cksum {} \; -o -printf '\n' \) | LC_ALL=C sort | cat -v`

func TestUncommittedWorkGoesBothWays(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.sh("C gone; C dir/deep/f; C file; C linked/f; C mode; echo ignored > .gitignore; git add .; git commit -qm ignore; mkdir ignored; echo dep > ignored/dep")
	o := w.run(`set -e; cat ignored/dep >&2; rm -r gone dir file linked; echo now-a-file > dir; mkdir file; echo in > file/in; ln -s /etc linked; chmod +x mode
		echo more >> a.txt; printf 'a\r\n\0' > "$(printf 'odd\n\377')"; ln -s nowhere dangling; echo built > ignored/out; `+listing, "--branch", "x", "--copy", "ignored").done("dep")
	w.expect("cd "+o.preserved(".")+"; "+listing, strings.TrimSpace(o.Stdout))
	equal(t, "whether ignored output came back", w.exists(o.preserved("ignored/out")), false)

	w.sh("cd " + o.preserved(".") + "; echo by-user > mine; rm mode")
	again := w.run(listing, "--branch", "x").done()
	w.expect("cd "+again.preserved(".")+"; "+listing, strings.TrimSpace(again.Stdout))
	contains(t, again.Stdout, "./mine")
	w.run("git add -A; git commit -qm all", "--branch", "x").done().committed(1)
	w.expectTidy("main", "x")
}

func TestWhatGitWouldNotShowComesBack(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.sh("echo '*.log' > .gitignore; git add .; git commit -qm ignore")
	w.run("C forced.log").merged(1)
	w.expectTidy("main")
	o := w.run("git init -q 'né w'; git init -q 'né w/inner'; echo a > 'né w/a'; echo b > 'né w/inner/b'; echo c > 'né w/c.log'; echo s >> a.txt; git stash -q").done("not its .git")
	w.expect("cd "+o.preserved("né\\ w")+"; find . -type f | sort; git show "+o.SavedRefs[0]+":a.txt", "./a\n./inner/b\na\ns")
}

func TestARepositoryOfTheAgentsOwnIsReported(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.sh("C dir/f")
	w.run("git init -q dir").done(`"dir" is a repository of its own`)
	w.run("C f$SANDCASTLE_ITERATION; rm .git; [ -e f2 ] && DONE; true", "--max-iterations", "2").merged(2)
	w.expectTidy("main")
	o := w.run("rm .git; git init -q; echo work > e").done(`"." is a repository of its own`)
	equal(t, "the edit", w.read(o.preserved("e")), "work\n")
	w.run("git init -q .Git").failed(".Git", "is kept")
	w.run(`echo work > e; rm -r "$HOME"/.sandcastle-*`).failed("has been deleted, with the agent's git directory", "is kept")
}

func TestSubmodulesThatAreIgnoredReplacedOrRemoved(t *testing.T) {
	w := newWorld(t).withSubmodules().withFaraway()
	w.run("git rm -q deps/lib; git commit -qm rm", "--branch", "x").done().committed(1)
	w.expectTidy("main", "x")
	w.expect("git -C deps/lib worktree list | wc -l", "1")
	o := w.run("rm -r deps/lib; echo work > deps/lib").done()
	equal(t, "the file in its place", w.read(o.preserved("deps/lib")), "work\n")

	w.sh("echo deps > .gitignore; git add .gitignore; git commit -qm ignore")
	o = w.run("C f; echo work > deps/lib/e").merged(1)
	equal(t, "the edit", w.read(o.preserved("deps/lib/e")), "work\n")
}

func TestAHalfDoneMergeMovesBetweenSandboxes(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.sh("git branch x; echo main > a.txt; git commit -qam main")
	w.run("echo mine > a.txt; git commit -qam mine; git merge main; echo staged > s; git add s", "--branch", "x").done().committed(1)
	equal(t, "the status", w.run("git status --porcelain", "--branch", "x").done("middle of a merge").Stdout, "UU a.txt\nA  s\n")
	w.run("echo both > a.txt; git commit -qam merged", "--branch", "x").done().committed(1)
	w.expect("git log -1 --format=%s x^2; git show x:s", "main\nstaged")
	w.expectTidy("main", "x")
}

func TestAKeptIsolatedSandboxFollowsTheHost(t *testing.T) {
	w := newWorld(t).withFaraway()
	s := w.createSandbox(core.SandboxOptions{Branch: "x", Hooks: core.Hooks{Host: core.HostHooks{OnSandboxReady: []core.Hook{{Command: "echo hooked > h"}}}}})
	equal(t, "the hook's file", w.returned(s.Run(t.Context(), job("cat h; rm h; C f"))).done().committed(1).Stdout, "hooked\n")
	w.returned(s.Run(t.Context(), job("C g"))).done().committed(1)
	w.sh("C newer; cd " + s.Path() + "; git rm -q f; C by-user; echo host > both")
	w.exec(s, "echo sandbox > both")
	o := w.returned(s.Run(t.Context(), job("git log -1 --format=%s main; ls; git status --porcelain; cat both both.host; rm both*"))).done("both in the sandbox and on the host")
	equal(t, "the agent's words", o.Stdout, "newer\na.txt\nboth\nboth.host\nby-user\ng\n?? both\n?? both.host\nsandbox\nhost\n")
	w.exec(s, "C last")
	w.returned(s.Close(t.Context())).done().committed(1)
	w.expect("git log --format=%s x", "last\nby-user\ng\nf\nfirst")
	w.expectTidy("main", "x")
}

func TestACutSyncIsTriedAgain(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.run("C f; touch ~/../cut").merged(1)
	w.expectTidy("main")
}

func TestASandboxIsKeptIfItsWorkCannotBeSyncedOut(t *testing.T) {
	w := newWorld(t).withFaraway()
	o := w.run("C f$SANDCASTLE_ITERATION; [ -e f2 ] && touch ~/../down; true", "--max-iterations", "3")
	kept := w.farSandboxes()
	equal(t, "the sandboxes", len(kept), 1)
	o.failed("the service is down", "the sandbox "+kept[0]+" is kept").committed(1)
	equal(t, "what is in it", w.sandcastle("sandbox", "exec", kept[0], "--", "git", "log", "-1", "--format=%s").done().stdout, "f2\n")
	w.sandcastle("sandbox", "rm", kept[0]).done()
	equal(t, "the sandboxes", len(w.farSandboxes()), 0)

	must(t, os.Remove(filepath.Join(w.far, "down")))
	s := w.createSandbox(core.SandboxOptions{Branch: "x"})
	w.exec(s, "touch ~/../down")
	_, err := s.Close(t.Context())
	if kept, ok := errors.AsType[*core.KeptSandboxError](err); !ok || kept.ID != w.farSandboxes()[0] {
		t.Errorf("Close: %v", err)
	}
}

func TestASandboxIsKeptEvenIfItsProviderCannotAttach(t *testing.T) {
	w := newWorld(t).withFaraway()
	o := w.run("C f; touch ~/../down", "--sandbox", "oneway").failed("is kept", "the tools of oneway")
	kept := w.farSandboxes()[0]
	contains(t, o.Error, kept)
	w.sandcastle("sandbox", "rm", kept).done()
	w.expectNothingRunning()
}

func TestAVanishedSandboxTakesOneIteration(t *testing.T) {
	w := newWorld(t).withFaraway()
	o := w.run("C f$SANDCASTLE_ITERATION; echo $SANDCASTLE_ITERATION > e; [ -e f2 ] && rm -r ~; true", "--max-iterations", "3").failed("it has vanished").committed(1)
	lacks(t, o.Error, "is kept", "syncing")
	equal(t, "the edit", w.read(o.preserved("e")), "1\n")
}

// The sh that would export the session makes the sandbox vanish.
func TestASandboxThatVanishesAfterItsAgentFailsTheRun(t *testing.T) {
	w := claudeWorld(t).withFaraway()
	w.write("../bin/claude", `#!/bin/sh
		printf '#!/bin/sh\nrm -r "$HOME"' > "${0%/*}/sh"; chmod +x "${0%/*}/sh"
		echo '{"type":"system","subtype":"init","session_id":"0c5e8f4a-1b2d-4c3e-9f6a-7b8c9d0e1f2a"}'
		echo '{"type":"result","subtype":"success","result":"done","session_id":"0c5e8f4a-1b2d-4c3e-9f6a-7b8c9d0e1f2a"}'`)
	w.sh("chmod +x ../bin/claude")
	flags := []string{"run", "--json", "--prompt", "p", "--network-mode", "none", "--env", "PATH=" + w.path("../bin") + ":/usr/bin:/bin"}
	w.sandcastle(append(flags, w.sandbox...)...).failed("it has vanished")
}

func TestWorkInAnIsolatedSandboxSurvivesACrash(t *testing.T) {
	t.Parallel()
	const agent = "C f; echo edit > e; PAUSE"
	t.Run("of the host", func(t *testing.T) {
		w := newWorld(t).withFaraway()
		w.start(agent, "--branch", "x").paused().signal(syscall.SIGKILL).wait()
		w.sandcastle("version").done("its commits (1) are on x")
		w.expect("cat .sandcastle/worktrees/x-*/e", "edit")
		w.expectNothingRunning()
	})
	t.Run("of the host, and then the sandbox", func(t *testing.T) {
		w := newWorld(t).withFaraway()
		w.start(agent, "--branch", "x").paused().signal(syscall.SIGKILL).wait()
		must(t, os.RemoveAll(w.far))
		w.sandcastle("version").done("last iteration is lost", "vanished")
		w.sandbox = nil
		equal(t, "the status in a bind-mount sandbox", w.run("git status --porcelain", "--branch", "x").done().Stdout, "")
	})
	t.Run("of the plugin", func(t *testing.T) {
		w := newWorld(t).withFaraway()
		o := w.run("C f; echo edit > e; kill -9 $PPID").failed("crashed").committed(1)
		equal(t, "the edit", w.read(o.preserved("e")), "edit\n")
		w.expectNothingRunning()
	})
}

// The agent replaces the sandbox's sh, and so says what it likes to the host.
func TestASandboxCannotWriteOutsideItsWorktree(t *testing.T) {
	t.Parallel()
	const agent = `file() { printf ':000000 %s 0 0 A\0%s\0' "$1" "$2"; }; content() { printf '%s\n%s\n' ${#1} "$1"; }
		tree=$(git write-tree); mkdir ~/bin; printf '#!/bin/sh\ncat %s/report' ~ > ~/bin/sh; chmod +x ~/bin/sh
		{ printf 'objects %s\n\0git %s\n\0files %s\n' $tree $tree $tree; SAY; } > ~/report`
	for name, say := range map[string]string{
		"up":              `file 100644 ../../../planted; printf '\0'; content x`,
		"absolute":        `file 100644 $HOME/../planted; printf '\0'; content x`,
		"its .git":        `file 100644 .git; printf '\0'; content planted`,
		"a nested .git":   `file 100644 planted/.GIT/config; printf '\0'; content x`,
		"a .git on macOS": `file 100644 "$(printf 'planted/.g\342\200\214it/config')"; printf '\0'; content x`,
		"a device":        `file 020644 planted; printf '\0'; content x`,
		"a short file":    `file 100644 planted; printf '\0'; echo 99`,
		"through a link":  `file 120000 link; file 100644 link/planted; printf '\0'; content ../../..; content x`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).withFaraway()
			o := w.run(strings.Replace(agent, "SAY", say, 1))
			if name == "through a link" {
				w.sh("rm " + o.done().preserved("link/planted"))
			} else {
				o.failed("syncing out", "is kept")
			}
			w.expect("find "+w.dir+" -name planted; git -C "+o.preserved(".")+" status --porcelain", "")
		})
	}
}

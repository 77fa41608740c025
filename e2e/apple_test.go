package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// withApple has a stand-in for Apple's program, whose containers are Docker's.
func (w *world) withApple() *world {
	if os.Getuid() != 0 {
		testenv.Missing(w.t, "root, for the mounts of the stand-in for Apple's container")
	}
	w.withDocker()
	w.write(w.dir+"/service/docker-host", testenv.Setting(w.t, "SANDCASTLE_TEST_DOCKER_HOST", needDocker))
	standIn := built(w.t, "./plugins/apple/internal/standin/container")
	w.env = append(w.env, "CONTAINER_APP_ROOT="+w.dir+"/service", "PATH="+filepath.Dir(standIn)+":/usr/local/bin:/usr/bin:/bin")
	w.sandbox = []string{"--sandbox", "apple", "--sandbox-opt", "image=" + w.image}
	return w
}

func TestAppleMergesARun(t *testing.T) {
	w := newWorld(t).withApple()
	w.configure("hooks.sandbox.on_sandbox_ready = [{command = 'id -u > /etc/hook', sudo = true}]")
	o := w.run(`C f; echo $(cat /etc/hook; id -u) $KEY; echo x > .git || DONE`, append(merge, "--env", "KEY="+dummyKey)...).merged(1)
	contains(t, o.Stdout, "0 1000 ", "COMPLETE")
	lacks(t, w.read(w.dir+"/service/calls")+w.read(w.dir+"/service/stdio.log"), dummyKey, "COMPLETE")
	w.expect("git log -1 --format='%s %an'; stat -c %u f", "f Host User\n0")
	w.expectTidy("main")
}

func TestAppleUnderHead(t *testing.T) {
	w := newWorld(t).withApple()
	hostileWorld(w)
	before := w.sh(guarded)
	o := w.run(`C f; cat .sandcastle/.env api/.sandcastle/.env; git branch -D keep; git -C deps/lib branch -D keep
		mv .git g; mv api b; echo x > deps/lib/.git; echo x > .sandcastle/config.toml; true`).merged(1)
	lacks(t, o.Stdout, "file-secret")
	w.expect(guarded, before)
	w.expect("git log -1 --format=%s; ls api", "f\nx")
	w.expectNothingRunning()
}

func TestNothingOfAppleOutlivesAKill(t *testing.T) {
	for _, victim := range []string{"/sandcastle run ", "sandcastle-plugin-apple", "container run --interactive"} {
		t.Run(strings.Trim(victim, "/ "), func(t *testing.T) {
			w := newWorld(t).withApple()
			p := w.start("trap '' TERM HUP; C f; echo edit > e; setsid sleep 600 & PAUSE", "--branch", "x").paused()
			// Stopped, the host cleans nothing up.
			p.signal(syscall.SIGSTOP)
			for pid, commandLine := range w.processes() {
				if strings.Contains(commandLine, victim) {
					must(t, syscall.Kill(pid, syscall.SIGKILL))
				}
			}
			w.eventually("the container to end by itself", func() bool { return w.containers() == "" })
			_ = p.cmd.Process.Signal(syscall.SIGCONT)
			p.wait()
			w.sandcastle("version").done()
			w.eventually("everything to end", func() bool { return len(w.processes()) == 0 })
			w.expect("git log --format=%s x; cat .sandcastle/worktrees/*/e", "f\nfirst\nedit")
		})
	}
}

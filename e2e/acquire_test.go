package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const recordedSandboxes = "../.local/state/sandcastle/sandboxes"

// sandboxAnswer has the fields of every sandbox command's JSON.
type sandboxAnswer struct {
	ID, Reference, Stdout, Stderr string
	Problem                       core.ReferenceProblem
	ExitCode                      int
	Sandboxes                     []core.SandboxEntry
}

// sandboxJSON runs a sandbox command with --json, which must exit with code.
func (w *world) sandboxJSON(code int, verb string, args ...string) (answer sandboxAnswer) {
	w.t.Helper()
	o := w.sandcastle(slices.Concat([]string{"sandbox", verb, "--json=true"}, args)...).exited(code)
	must(w.t, json.Unmarshal([]byte(o.stdout), &answer))
	return answer
}

// detach makes a sandbox, which is removed with the test.
func (w *world) detach(flags ...string) sandboxAnswer {
	w.t.Helper()
	made := w.sandboxJSON(0, "create", slices.Concat(w.sandbox, []string{"--network-mode", "none"}, flags)...)
	remove := w.command(w.program(), "sandbox", "rm", made.ID)
	w.t.Cleanup(func() {
		again := exec.Command(remove.Path, remove.Args[1:]...) // The test's context has ended.
		again.Dir, again.Env, again.SysProcAttr = w.dir, remove.Env, remove.SysProcAttr
		_ = again.Run() // The test may have removed it.
	})
	return made
}

// inside runs a script in a sandbox, and returns its output.
func (w *world) inside(sandbox, script string, flags ...string) string {
	w.t.Helper()
	return w.sandcastle(slices.Concat([]string{"sandbox", "exec", sandbox}, flags, []string{"sh", "-ec", script})...).done().stdout
}

// waitingIn starts a script in a sandbox, and returns once that has printed something.
func (w *world) waitingIn(sandbox, script string) *process {
	w.t.Helper()
	p := w.launch("", "sandbox", "exec", sandbox, "--", "sh", "-c", script)
	w.eventually("the command to start", func() bool { return p.stdout.String() != "" })
	return p
}

func (w *world) expectSandboxesEnded() {
	w.t.Helper()
	if w.container != "podman" {
		w.expectNothingRunning()
		return
	}
	// Podman keeps a monitor for five minutes after each exec, for its exit code.
	w.eventually("Podman to finish", func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(w.processes())), func(line string) bool { return !strings.Contains(line, " --exit-delay ") })
	})
	equal(w.t, "the containers", w.containers(), "")
}

func TestADetachedSandboxFromCreateToRemove(t *testing.T) {
	life := func(t *testing.T, w *world) {
		w.sh("rm -rf .git")
		made := w.detach("--name", "lab")
		w.write("data/in/f", "text\n")
		w.sandcastle("sandbox", "cp", "data", "lab:").done()
		w.inside(made.ID, "echo home > ~/f; tr a-z A-Z < data/in/f > data/out; ln -s /etc/passwd data/link")
		o := w.launch("piped\n", "sandbox", "exec", made.ID[:6], "sh", "-c", "cat ~/f -; echo apart >&2; exit 7").wait().exited(7, "apart")
		equal(t, "the output", o.stdout, "home\npiped\n")
		w.sandcastle("sandbox", "cp", made.Reference+":data", "back").done(`left out: "link"`)
		w.expect("cd back; ls; cat in/f out", "in\nout\ntext\nTEXT")

		first := w.waitingIn("lab", "echo ready; until [ -e go-on ]; do sleep 0.05; done; cat go-on")
		w.inside("lab", "echo beside > new; mv new go-on")
		equal(t, "the first command's output", first.wait().done().stdout, "ready\nbeside\n")

		listed := w.sandboxJSON(0, "ls").Sandboxes
		if len(listed) != 1 || listed[0].Reference != made.Reference || listed[0].State != "running" && listed[0].State != core.SandboxReady {
			t.Errorf("listed as %+v", listed)
		}
		contains(t, w.sandcastle("sandbox", "ls").done().stdout, "NAME", made.ID+"  lab")

		w.sandcastle("sandbox", "rm", "lab").done()
		equal(t, "the problem", w.sandboxJSON(1, "exec", slices.Concat(w.sandbox, []string{made.Reference, "true"})...).Problem, core.ReferenceGone)
		w.expect("ls "+recordedSandboxes, "")
		equal(t, "the sandboxes far away", len(w.farSandboxes()), 0)
		w.expectSandboxesEnded()
	}
	t.Run("isolated", func(t *testing.T) { life(t, newWorld(t).withFaraway()) })
	inEachSandbox(t, life)
}

func TestADetachedSandboxOutlastsAKilledCommandButNotItsRemoval(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		id := w.detach().ID
		w.waitingIn(id, "echo kept > /tmp/f; echo ready; sleep 601").signal(syscall.SIGKILL).wait()
		w.eventually("the command to end", func() bool {
			return !slices.Contains(slices.Collect(maps.Values(w.processes())), "sleep 601 ")
		})
		p := w.waitingIn(id, "cat /tmp/f; sleep 600")
		w.sandcastle("sandbox", "rm", id).done()
		if o := p.wait(); o.exit == 0 || o.stdout != "kept\n" {
			t.Errorf("the command exited with %d after %q", o.exit, o.stdout)
		}
		w.expectSandboxesEnded()
	})
}

func TestSandboxExecPassesSignalsAndTheTerminal(t *testing.T) {
	w := newWorld(t)
	id := w.detach().ID
	const waits = "echo ready; while :; do sleep 0.05; done"
	w.waitingIn(id, "trap 'exit 9' INT; "+waits).signal(syscall.SIGINT).wait().exited(9)
	w.waitingIn(id, waits).signal(syscall.SIGTERM).wait().exited(143)
	deaf := w.waitingIn(id, "trap 'echo no' INT; "+waits).signal(syscall.SIGINT)
	w.eventually("the first Ctrl-C to arrive", func() bool { return strings.Contains(deaf.stdout.String(), "no") })
	deaf.signal(syscall.SIGINT).wait().exited(130)

	s := w.onScreen(w.program(), "sandbox", "exec", id, "sh", "-c", `stty size; read -r code; exit "$code"`)
	s.shows("30 100").press("4\r").exits(4)
	w.expect(w.program()+" sandbox exec "+id+" yes | head -n 1", "y")

	answer := w.sandboxJSON(3, "exec", id, "--workdir", "/tmp", "sh", "-c", "pwd; echo apart >&2; exit 3")
	equal(t, "the answer", answer.Stdout+answer.Stderr, "/tmp\napart\n")
	equal(t, "its exit code", answer.ExitCode, 3)
	w.expectSandboxesEnded()
}

func TestADetachedSandboxHasAProfileAndStoresNoSecret(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "MINE=host", "PASSED=passed-secret")
	w.write("../shared/f", "shared\n")
	w.write(".sandcastle/.env", "FILE=file-secret")
	w.configure(`[profiles.lab.sandbox]
		env = { OPTION = "option-secret" }
		mounts = [{ host = "~/shared", sandbox = "/mnt/shared" }]`)
	w.sandcastle("sandbox", "create", "--profile", "lab").refused("mount "+w.home+"/shared", "sandcastle trust")
	w.sandcastle("sandbox", "create", "--profile", "lib").refused(`unknown profile "lib"`)
	equal(t, "a refusal has made a record", w.exists(recordedSandboxes), false)
	w.sandcastle("trust").done()
	made := w.detach("--profile", "lab")

	const show = `cat /mnt/shared/f; echo "$MINE,$FILE,$OPTION,$PASSED"`
	equal(t, "what it sees", w.inside(made.ID, show, "-C", w.home, "--env", "PASSED"), "shared\n,file-secret,option-secret,passed-secret\n")
	w.expect("grep -r secret "+recordedSandboxes+" || true", "")

	w.sh("rm -rf .git")
	w.sandcastle("sandbox", "create", "--profile", "lab").refused("mount "+w.home+"/shared", "--trust")
	w.sh("rm -r .sandcastle")
	equal(t, "what it sees with no config", w.inside(made.ID, show), "shared\n,,,\n")
	w.sh("rm -r ../shared")
	w.sandcastle("sandbox", "rm", made.ID).done()
}

func TestAnIsolatedSandboxIsReachedFromAnotherMachine(t *testing.T) {
	w := newWorld(t).withFaraway()
	made := w.detach("--scope", "team")
	w.inside(made.ID, "echo work > f")

	other := newSerialWorld(t).withOutsidePlugin()
	other.configure("[profiles.far.sandbox]\nname = 'faraway'\ndir = '" + w.far + "'\n[profiles.near.sandbox]\nname = 'native'")
	equal(t, "the file", other.inside(made.Reference, "cat f", "--profile", "far", "--scope", "team"), "work\n")
	equal(t, "the problem", other.sandboxJSON(2, "exec", "--profile", "far", made.Reference, "true").Problem, core.ReferenceOtherScope)
	equal(t, "the problem", other.sandboxJSON(2, "rm", "--profile", "near", "--scope", "team", made.Reference).Problem, core.ReferenceOtherProvider)
	other.sandcastle("sandbox", "rm", "--profile", "far", "--scope", "team", made.Reference).done()

	equal(t, "its state", w.sandboxJSON(0, "ls").Sandboxes[0].State, core.SandboxGone)
	w.sandcastle("sandbox", "exec", made.ID, "true").exited(1, "is gone", "sandcastle sandbox rm "+made.ID)
	equal(t, "the sandboxes far away", len(w.farSandboxes()), 0)
}

func TestADetachedPodIsProlongedAndReachedFromAnotherMachine(t *testing.T) {
	w := newWorld(t).withKubernetes()
	made := w.detach("--network-mode", "open", "--lifetime", "20m")
	w.write("data/f", "text\n")
	w.sandcastle("sandbox", "cp", "data", made.ID+":").done()
	began := time.Now()
	w.inside(made.ID, "cp data/f data/g", "--lifetime", "3h")
	if pod := w.sandboxJSON(0, "ls").Sandboxes[0]; pod.EndsAt.Before(began.Add(time.Hour)) || !strings.EqualFold(string(pod.State), "running") {
		t.Errorf("listed as %+v", pod)
	}

	other := newSerialWorld(t)
	other.env = append(other.env, "KUBECONFIG="+w.cluster.Kubeconfig, "SANDCASTLE_TRUST=1")
	other.configure("[sandbox]\nname = 'kubernetes'\nimage = '" + w.cluster.Image + "'")
	other.sandcastle("sandbox", "cp", made.Reference+":data", ".").done()
	other.expect("cat data/g", "text")
	equal(t, "the id", other.sandboxJSON(0, "ls", "--all").Sandboxes[0].ID, made.ID)
	other.sandcastle("sandbox", "rm", "--sandbox", "kubernetes", made.ID).done()
	w.expectNoPod()
	equal(t, "the problem", w.sandboxJSON(1, "exec", made.ID, "true").Problem, core.ReferenceGone)
}

func TestWorkIsFetchedFromASandboxThatARunKept(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.run("C f; touch ~/../down").failed("is kept")
	must(t, os.Remove(filepath.Join(w.far, "down")))
	id := w.farSandboxes()[0]
	contains(t, w.sandcastle("sandbox", "ls").done().stdout, id, "could not be synced out")
	equal(t, "the last commit", w.inside(id, "git log -1 --format=%s"), "f\n")
	w.sandcastle("sandbox", "cp", id+":f", "../rescued").done()
	equal(t, "the file", w.read("../rescued"), "x\n")
	w.sandcastle("sandbox", "rm", id).done()
	equal(t, "the sandboxes far away", len(w.farSandboxes()), 0)
}

func TestAStrayContainerIsListedAndRemoved(t *testing.T) {
	inEachContainer(t, func(t *testing.T, w *world) {
		id := w.detach().ID
		w.sh("rm " + recordedSandboxes + "/" + id + "/sandbox.json")
		w.sandcastle("sandbox", "rm", id).refused("there is no sandbox")
		listed := w.sandboxJSON(0, "ls", w.sandbox...).Sandboxes
		equal(t, "it is listed", slices.ContainsFunc(listed, func(e core.SandboxEntry) bool { return e.ID == id && !e.Recorded }), true)
		w.sandcastle(slices.Concat([]string{"sandbox", "rm", id}, w.sandbox)...).done()
		w.expectSandboxesEnded()
	})
}

func TestSandboxCommandsRefuseBadInput(t *testing.T) {
	w := newWorld(t)
	one, two := w.detach("--name", "web", "--scope", "a"), w.detach("--name", "web", "--scope", "b")
	for args, says := range map[string]string{
		"create --name web --scope a":     "another sandbox has it",
		"create --name a:b":               "cannot be a sandbox's name",
		"create --sandbox none":           "confines nothing",
		"create --sandbox-opt mount=x":    "unknown option",
		"create --lifetime 5":             "with its unit",
		"exec web true":                   "could mean 2 sandboxes",
		"exec --scope c " + one.ID + " :": "there is no sandbox",
		"exec " + one.ID:                  "a command to run",
		"cp a b":                          "on one side",
		"port " + one.ID + " 0":           "is no port",
		"port " + one.ID + " 80":          "no addresses",
		"rm " + one.Reference[:30]:        "is corrupt",
	} {
		w.sandcastle(strings.Fields("sandbox " + args)...).refused(says)
	}
	equal(t, "the sandboxes of one scope", len(w.sandboxJSON(0, "ls", "--scope", "a").Sandboxes), 1)

	w.write(recordedSandboxes+"/"+two.ID+"/sandbox.json", "{")
	contains(t, w.sandcastle("sandbox", "ls").exited(1, "is damaged").stdout, one.ID)
	w.sandcastle("sandbox", "rm", two.ID).exited(1, "rm --sandbox PROVIDER")
	w.sandcastle("sandbox", "rm", "--sandbox", "native", two.ID, "web").done()
	w.expect("ls "+recordedSandboxes, "")
}

func TestAFailedCreateLeavesNoRecord(t *testing.T) {
	w := newWorld(t).withFaraway()
	must(t, os.Remove(w.far))
	must(t, os.Symlink("nowhere", w.far))
	w.sandcastle(append([]string{"sandbox", "create"}, w.sandbox...)...).exited(1, "the sandbox faraway")
	w.expect("ls "+recordedSandboxes, "")
}

func acquire(t *testing.T, options core.AcquireOptions) *core.DetachedSandbox {
	t.Helper()
	box, err := core.Acquire(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, box.Destroy(context.Background())) })
	return box
}

func printed(t *testing.T, box sdk.Executor, script string) string {
	t.Helper()
	var out strings.Builder
	if exit, err := box.Exec(t.Context(), sdk.Command{Argv: []string{"sh", "-ec", script}, Stdout: &out}); err != nil || exit.Code != 0 {
		t.Errorf("%s: exit %d, %v", script, exit.Code, err)
	}
	return out.String()
}

func TestAcquireSharesASandboxAmongItsHolders(t *testing.T) {
	t.Parallel()
	testenv.Bin(t)
	shares := func(t *testing.T, spec sdk.SandboxSpec) {
		options := core.AcquireOptions{Scope: t.Name(), Sandbox: spec, NetworkMode: core.NetworkNone, Env: map[string]string{"WHO": "first"}}
		first := acquire(t, options)
		_, err := first.Exec(t.Context(), sdk.Command{Argv: []string{"sh", "-c", "sleep 600 & echo $! > pid"}, KeepChildren: true})
		must(t, err)

		options.Reference, options.Env = first.Reference(), map[string]string{"WHO": "other"}
		var others sync.WaitGroup
		for range 8 {
			others.Go(func() {
				box, err := core.Acquire(t.Context(), options)
				if err == nil {
					printed(t, box, "echo $WHO >> log")
					err = errors.Join(box.Close(t.Context()), box.Close(t.Context()))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		others.Wait()
		equal(t, "the log", printed(t, first, `kill -0 "$(cat pid)"; echo $WHO; cat log`), "first\n"+strings.Repeat("other\n", 8))

		must(t, first.Close(t.Context()))
		_, err = first.Exec(t.Context(), sdk.Command{Argv: []string{"true"}})
		equal(t, "it is closed", errors.Is(err, core.ErrClosed), true)
		again := acquire(t, options)
		equal(t, "the id", again.ID(), first.ID())
		copied, err := again.CopyOut(t.Context(), again.Workspace()+"/log", t.TempDir())
		must(t, err)
		equal(t, "the bytes", copied.Bytes, 48)
	}
	t.Run("native", func(t *testing.T) { needNative(t); shares(t, sdk.SandboxSpec{}) })
	t.Run("docker", func(t *testing.T) {
		shares(t, core.NamedSandbox("docker", map[string]string{"image": testenv.Setting(t, "SANDCASTLE_TEST_IMAGE", needDocker)}))
	})
}

func TestAcquireNeverReplacesASandbox(t *testing.T) {
	t.Parallel()
	needNative(t)
	testenv.Bin(t)
	scope := t.Name()
	box := acquire(t, core.AcquireOptions{Scope: scope})
	stored := box.Reference()
	fails := func(want core.ReferenceProblem, left int, options core.AcquireOptions) {
		t.Helper()
		_, err := core.Acquire(t.Context(), options)
		if bad, ok := errors.AsType[*core.ReferenceError](err); !ok || bad.Problem != want {
			t.Errorf("want %s, got %v", want, err)
		}
		all, err := core.ListSandboxes(t.Context(), core.SandboxQuery{Scope: scope})
		must(t, err)
		equal(t, "the sandboxes", len(all), left)
	}
	fails(core.ReferenceCorrupt, 1, core.AcquireOptions{Reference: stored[:len(stored)-1], Scope: scope})
	fails(core.ReferenceCorrupt, 1, core.AcquireOptions{Reference: " ", Scope: scope})
	fails(core.ReferenceOtherScope, 1, core.AcquireOptions{Reference: stored})
	fails(core.ReferenceOtherProvider, 1, core.AcquireOptions{Reference: stored, Scope: scope, Sandbox: sdk.SandboxSpec{Name: "docker"}})

	// The first is still open, and its connection must not pass for the sandbox.
	must(t, core.RemoveSandbox(t.Context(), stored, core.SandboxQuery{Scope: scope}))
	fails(core.ReferenceGone, 0, core.AcquireOptions{Reference: stored, Scope: scope})
	_, err := box.Exec(t.Context(), sdk.Command{Argv: []string{"true"}})
	equal(t, "the open connection has lost its sandbox", errors.As(err, new(*core.SandboxError)), true)
}

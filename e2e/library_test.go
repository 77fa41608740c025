package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/plugins/agents"
	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// job is a run in which a script is the agent.
func job(script string) core.RunOptions {
	return core.RunOptions{Agent: agents.Command(prelude + script), Prompt: "Do the task."}
}

// spec is the world's sandbox as the library names it.
func (w *world) spec() sdk.SandboxSpec {
	if w.far != "" {
		return core.NamedSandbox("faraway", map[string]string{"dir": w.far})
	}
	if w.container == "" {
		return sdk.SandboxSpec{}
	}
	return docker.New(docker.Options{Image: w.image, Network: "none"})
}

// inEachLibrarySandbox is inEachSandbox for tests that call the library.
func inEachLibrarySandbox(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	t.Run("native", func(t *testing.T) { test(t, newWorld(t)) })
	t.Run("docker", func(t *testing.T) { test(t, newWorld(t).withDocker()) })
	t.Run("isolated", func(t *testing.T) { test(t, newWorld(t).withFaraway()) })
}

// returned lets the CLI's checks be made on what the library has returned.
func (w *world) returned(result *core.Result, err error) *outcome {
	o := &outcome{world: w, Result: *result, err: err, stderr: strings.Join(append(result.Warnings, result.Error), "\n")}
	if _, refused := errors.AsType[*core.RefusedError](err); refused {
		o.exit = 2
	} else if err != nil {
		o.exit = 1
	} else if result.Unmerged() {
		o.exit = 3
	}
	return o
}

func (w *world) createSandbox(options core.SandboxOptions) *core.Sandbox {
	w.t.Helper()
	options.Dir, options.Sandbox = w.repo, w.spec()
	s, err := core.CreateSandbox(w.t.Context(), options)
	must(w.t, err)
	w.t.Cleanup(func() { _, _ = s.Close(context.Background()) })
	return s
}

func (w *world) createWorktree(options core.WorktreeOptions) *core.Worktree {
	w.t.Helper()
	options.Dir = w.repo
	tree, err := core.CreateWorktree(w.t.Context(), options)
	must(w.t, err)
	w.t.Cleanup(func() { _, _ = tree.Close(context.Background()) })
	return tree
}

func (w *world) exec(s *core.Sandbox, script string) string {
	w.t.Helper()
	var out strings.Builder
	exit, err := s.Exec(w.t.Context(), sdk.Command{Argv: []string{"sh", "-ec", prelude + script}, Stdout: &out, Stderr: &out})
	if err != nil || exit.Code != 0 {
		w.t.Fatalf("%s: exit %d, %v\n%s", script, exit.Code, err, &out)
	}
	return out.String()
}

// hanging starts a run whose agent commits and then waits for ever, and returns a
// function that waits for the run to end.
func hanging(ctx context.Context, w *world, run func(context.Context, core.RunOptions) (*core.Result, error)) func() *outcome {
	options, waiting, ended := job("C f; echo edit > e; echo waiting; sleep 600"), make(chan struct{}), make(chan *outcome, 1)
	reached := sync.OnceFunc(func() { close(waiting) })
	options.OnEvent = func(e event.Event) {
		if e.Kind == event.KindText {
			reached()
		}
	}
	go func() { defer reached(); ended <- w.returned(run(ctx, options)) }()
	<-waiting
	return func() *outcome { return <-ended }
}

func TestASandboxIsKeptBetweenRuns(t *testing.T) {
	inEachLibrarySandbox(t, func(t *testing.T, w *world) {
		ctx := t.Context()
		s := w.createSandbox(core.SandboxOptions{Branch: "x", Env: map[string]string{"WHO": "sandbox"}, Hooks: core.Hooks{
			Sandbox: core.SandboxHooks{OnSandboxReady: []core.Hook{{Command: "echo hook >> ~/installed"}}},
		}})
		w.returned(s.Run(ctx, job("C f; echo first >> ~/installed"))).done().committed(1)
		w.sh("C m; git branch newer")
		w.exec(s, "C by-exec")
		o := w.returned(s.Run(ctx, job("C g; cat ~/installed; echo $WHO; git log -1 --format=%s newer"))).done().committed(1)
		equal(t, "the words", o.Stdout, "hook\nfirst\nsandbox\nm\n")

		w.sh("cd " + s.Path() + "; C by-user")
		o = w.returned(s.Run(ctx, job("git status --porcelain; C h"))).done().committed(1)
		equal(t, "the agent's status", o.Stdout, "")
		w.exec(s, "C last")
		w.run("true", "--branch", "x").refused("is held by")

		closed := w.returned(s.Close(ctx)).done().committed(1)
		equal(t, "the second Close", w.returned(s.Close(ctx)).RunID, closed.RunID)
		w.expect("git log --format=%s x", "last\nh\nby-user\ng\nby-exec\nf\nfirst")
		w.expectTidy("main", "newer", "x")
		_, err := s.Run(ctx, job("true"))
		_, execErr := s.Exec(ctx, sdk.Command{Argv: []string{"true"}})
		equal(t, "the errors after Close", errors.Is(err, core.ErrClosed) && errors.Is(execErr, core.ErrClosed), true)
	})
}

func TestABusySandboxAndItsCancellation(t *testing.T) {
	w := newWorld(t)
	s := w.createSandbox(core.SandboxOptions{Branch: "x"})
	cause := errors.New("the caller's own cause")
	ctx, cancel := context.WithCancelCause(t.Context())
	ended := hanging(ctx, w, s.Run)
	_, err := s.Run(t.Context(), job("true"))
	equal(t, "a second run is ErrBusy", errors.Is(err, core.ErrBusy), true)
	equal(t, "a command beside the run", w.exec(s, "cat e"), "edit\n")

	cancel(cause)
	o := ended().committed(1)
	equal(t, "the status", o.Status, core.StatusCancelled)
	equal(t, "the error wraps the cause", errors.Is(o.err, cause) && errors.Is(o.err, context.Canceled), true)
	lacks(t, w.exec(s, "cat /proc/[0-9]*/comm"), "sleep")

	ended = hanging(t.Context(), w, s.Run)
	closed := w.returned(s.Close(t.Context())).done()
	equal(t, "Close ends the run with ErrClosed", errors.Is(ended().committed(1).err, core.ErrClosed), true)
	equal(t, "the edit", w.read(closed.preserved("e")), "edit\n")
	w.expectNothingRunning()
}

func TestAWorktreeMergesAfterEachGoodRun(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	tree := w.createWorktree(core.WorktreeOptions{})
	w.returned(tree.Run(ctx, job("C f"))).merged(1)
	w.sh("C m; cd " + tree.Path() + "; C by-user")
	equal(t, "the branch", w.returned(tree.Run(ctx, job("test -e by-user; C g; exit 1"))).failed().committed(1).Branch, tree.Branch())
	equal(t, "g is merged", w.exists("g"), false)

	s, err := tree.CreateSandbox(ctx, core.SandboxOptions{})
	must(t, err)
	_, err = tree.Run(ctx, job("true"))
	equal(t, "a run beside the sandbox is ErrBusy", errors.Is(err, core.ErrBusy), true)
	w.returned(s.Run(ctx, job("C h"))).merged(1)
	w.returned(s.Close(ctx)).done()
	equal(t, "the worktree outlives its sandbox", w.exists(tree.Path()), true)

	s, err = tree.CreateSandbox(ctx, core.SandboxOptions{})
	must(t, err)
	w.exec(s, "C last")
	equal(t, "the merge at Close", w.returned(tree.Close(ctx)).done().Merge, core.MergeMerged)
	w.expect("ls", "a.txt\nby-user\nf\ng\nh\nlast\nm")
	w.expectTidy("main")
}

func TestAWorktreeDoesNotMergeWhatItShouldNot(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	failed := w.createWorktree(core.WorktreeOptions{})
	w.returned(failed.Run(ctx, job("C f; exit 1"))).failed()
	w.returned(failed.Close(ctx)).done().preserved("f")

	held := w.createWorktree(core.WorktreeOptions{Protected: []string{"ci"}})
	w.returned(held.Run(ctx, job("C ci"))).unmerged(core.MergeHeld)
	w.returned(held.Run(ctx, job("git revert --no-edit HEAD; C g"))).unmerged(core.MergeHeld)
	equal(t, "the branch", w.returned(held.Close(ctx)).unmerged(core.MergeHeld).Branch, held.Branch())
	w.expect("git log --format=%s main", "first")
}

func TestCloseKeepsWhatTheUserLeftInAWorktree(t *testing.T) {
	w := newWorld(t)
	for name, script := range map[string]string{"edit": "echo x > f", "detached": "git switch -q --detach; C f"} {
		tree := w.createWorktree(core.WorktreeOptions{Branch: name})
		w.sh("cd " + tree.Path() + "; " + script)
		equal(t, name, w.read(w.returned(tree.Close(t.Context())).done().preserved("f")), "x\n")
	}
}

func TestWhatTheEntryPointsRefuse(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	s := w.createSandbox(core.SandboxOptions{Branch: "x"})
	tree := w.createWorktree(core.WorktreeOptions{Branch: "y"})
	none, offline, moved := job("true"), job("true"), job("true")
	none.Sandbox, offline.NetworkMode, moved.Branch = core.NamedSandbox("none", nil), core.NetworkNone, "z"
	for says, err := range map[string]error{
		"named branch":     second(core.CreateSandbox(ctx, core.SandboxOptions{Dir: w.repo})),
		"confines nothing": second(core.CreateSandbox(ctx, core.SandboxOptions{Dir: w.repo, Branch: "z", Sandbox: none.Sandbox})),
		"interactive use":  second(tree.Run(ctx, none)),
		"no worktree":      second(core.CreateWorktree(ctx, core.WorktreeOptions{Dir: w.repo, Strategy: core.StrategyHead})),
		"held by":          second(core.CreateWorktree(ctx, core.WorktreeOptions{Dir: w.repo, Branch: "x"})),
		"NetworkMode":      second(s.Run(ctx, offline)),
		"Branch":           second(tree.Run(ctx, moved)),
	} {
		if _, refused := errors.AsType[*core.RefusedError](err); !refused || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want a refusal that says %q", err, says)
		}
	}
	w.returned(tree.Run(ctx, job("true"))).done()
}

func second[T any](_ T, err error) error { return err }

func TestManyRunsInOneProcess(t *testing.T) {
	w := newWorld(t)
	outcomes := make([]*outcome, 16)
	var running sync.WaitGroup
	for n := range outcomes {
		options := job(fmt.Sprintf("C f%d", n))
		options.Dir, options.Strategy = w.repo, core.StrategyMergeToHead
		running.Go(func() { outcomes[n] = w.returned(core.Run(t.Context(), options)) })
	}
	running.Wait()
	for _, o := range outcomes {
		o.merged(1)
	}
	w.expectTidy("main")
}

func TestEventsArriveInOrderAndAreLogged(t *testing.T) {
	w := newWorld(t)
	var kinds []string
	var log strings.Builder
	options := job(`printf 'red \033[31m\n'; C f`)
	options.Dir, options.Log = w.repo, &log
	options.OnEvent = func(e event.Event) {
		if e.Kind != event.KindPhase {
			kinds = append(kinds, fmt.Sprintf("%s/%d", e.Kind, e.Iteration))
		}
	}
	w.returned(core.Run(t.Context(), options)).merged(1)
	equal(t, "the events", strings.Join(kinds, " "), "start/0 text/1 commits/1 end/0")
	contains(t, log.String(), "| red ␛[31m\n")
}

func TestASlowConsumerHoldsTheAgentBack(t *testing.T) {
	w := newWorld(t)
	options, received := job("head -c 60000000 /dev/zero | tr '\\0' x; touch finished"), 0
	options.Dir = w.repo
	options.OnEvent = func(e event.Event) {
		// With no queue between them, the agent can be only a few buffers ahead.
		if received += len(e.Text); received < 30e6 && w.exists("finished") {
			t.Errorf("the agent had finished when only %d bytes had been taken", received)
		} else if received > 0 && received == len(e.Text) && e.Kind == event.KindText {
			w.sh("sleep 1")
		}
	}
	w.returned(core.Run(t.Context(), options)).done()
	equal(t, "all was received", received >= 60e6, true)
}

func TestTypedOutput(t *testing.T) {
	w := newWorld(t)
	type verdict struct {
		Score int8     `json:"score"`
		Notes []string `json:"notes,omitempty"`
	}
	ask := func(answer string, target core.OutputTarget) *outcome {
		options := job("echo '<v>" + answer + "</v>'")
		options.Dir, options.Prompt, options.OutputTag, options.Output = w.repo, "Answer in <v>.", "v", target
		return w.returned(core.Run(t.Context(), options))
	}
	var got verdict
	ask(`{"score": 7, "notes": ["a"]}`, core.Into(&got)).done()
	for _, wrong := range []string{`{"notes": []}`, `{"score": "7"}`, `{"score": 300}`} {
		miss, ok := errors.AsType[*core.OutputError](ask(wrong, core.Into(&got)).failed().err)
		equal(t, "the error has the raw text", ok && miss.Raw == wrong, true)
	}
	equal(t, "the value", fmt.Sprint(got), "{7 [a]}")

	var text string
	ask(" plain ", core.Into(&text)).done()
	equal(t, "the text", text, "plain")
	var loose struct {
		Raw   json.RawMessage
		Bytes []byte
	}
	ask(`{"Raw": {"a":1}, "Bytes": "aGk="}`, core.Into(&loose)).done()
	equal(t, "raw JSON and bytes", string(loose.Raw)+string(loose.Bytes), `{"a":1}hi`)
	ask("{}", core.Into(new(struct {
		N int `json:",string"`
	}))).refused(",string")
	ask("1", core.Into(new(chan int))).refused("cannot be an output type")
}

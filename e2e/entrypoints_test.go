package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/agents"
)

// An entryPoint takes one job from start to end, and returns its result with the
// worktree that was preserved in the end.
type entryPoint func(w *world, options core.RunOptions) *outcome

type runner interface {
	Run(context.Context, core.RunOptions) (*core.Result, error)
	Interactive(context.Context, core.RunOptions) (*core.Result, error)
	Close(context.Context) (*core.Result, error)
}

func worktreeFor(ctx context.Context, o core.RunOptions) (*core.Worktree, error) {
	return core.CreateWorktree(ctx, core.WorktreeOptions{Dir: o.Dir, Branch: o.Branch, BaseBranch: o.BaseBranch, Copy: o.Copy, Hooks: o.Hooks})
}

func kept[R runner](create func(context.Context, core.RunOptions) (R, error), interactive bool) entryPoint {
	return func(w *world, options core.RunOptions) *outcome {
		ctx := w.t.Context()
		r, err := create(ctx, options)
		if err != nil {
			return w.returned(&core.Result{Status: core.StatusFailed, Error: err.Error()}, err)
		}
		var o *outcome
		if interactive {
			o = atTerminal(r.Interactive)(w, options)
		} else {
			o = w.returned(r.Run(ctx, options))
		}
		o.PreservedWorktreePath = w.returned(r.Close(ctx)).done().PreservedWorktreePath
		return o
	}
}

// atTerminal has the job's script read its prompt as it would in a run.
func atTerminal(interact func(context.Context, core.RunOptions) (*core.Result, error)) entryPoint {
	return func(w *world, options core.RunOptions) *outcome {
		var script string
		must(w.t, json.Unmarshal(options.Agent.Options["run"], &script))
		options.Agent, options.Terminal = agents.Command(`printf %s "$1" | { `+script+"\n}"), w.newScreen().tty
		return w.returned(interact(w.t.Context(), options))
	}
}

func sandboxFor(ctx context.Context, o core.RunOptions) (*core.Sandbox, error) {
	return core.CreateSandbox(ctx, core.SandboxOptions{Dir: o.Dir, Branch: o.Branch, BaseBranch: o.BaseBranch, Copy: o.Copy, Hooks: o.Hooks})
}

// sandboxInWorktree closes the worktree, which closes the sandbox.
type sandboxInWorktree struct {
	*core.Sandbox
	tree *core.Worktree
}

func (s sandboxInWorktree) Close(ctx context.Context) (*core.Result, error) { return s.tree.Close(ctx) }

var entryPoints = map[string]entryPoint{
	"Run":                  func(w *world, o core.RunOptions) *outcome { return w.returned(core.Run(w.t.Context(), o)) },
	"Interactive":          atTerminal(core.Interactive),
	"Worktree.Run":         kept(worktreeFor, false),
	"Worktree.Interactive": kept(worktreeFor, true),
	"Sandbox.Run":          kept(sandboxFor, false),
	"Sandbox.Interactive":  kept(sandboxFor, true),
	"Worktree.CreateSandbox": kept(func(ctx context.Context, o core.RunOptions) (sandboxInWorktree, error) {
		tree, err := worktreeFor(ctx, o)
		if err != nil {
			return sandboxInWorktree{}, err
		}
		s, err := tree.CreateSandbox(ctx, core.SandboxOptions{})
		if err != nil {
			err = errors.Join(err, second(tree.Close(ctx)))
		}
		return sandboxInWorktree{s, tree}, err
	}, false),
}

// through runs a test for each entry point. Its jobs are on the branch x, unless
// they name another.
func through(t *testing.T, unattendedOnly bool, test func(t *testing.T, w *world, do func(core.RunOptions) *outcome)) {
	t.Parallel()
	for name, enter := range entryPoints {
		if unattendedOnly && strings.Contains(name, "Interactive") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test(t, w, func(options core.RunOptions) *outcome {
				options.Dir, options.Branch = cmp.Or(options.Dir, w.repo), cmp.Or(options.Branch, "x")
				return enter(w, options)
			})
		})
	}
}

func withHooks(options core.RunOptions, hooks ...core.Hook) core.RunOptions {
	options.Hooks.Sandbox.OnSandboxReady = hooks
	return options
}

func TestEveryEntryPointSetsUpAlike(t *testing.T) {
	through(t, false, func(t *testing.T, w *world, do func(core.RunOptions) *outcome) {
		o := do(withHooks(job("C ran"), core.Hook{Command: "echo nope >&2; exit 7"})).failed("exit 7", "nope")
		hook, ok := errors.AsType[*core.CommandError](o.err)
		equal(t, "the error has the exit code", ok && hook.ExitCode == 7, true)
		o = do(withHooks(job("C ran"), core.Hook{Command: "sleep 30", Timeout: 100 * time.Millisecond})).failed("sleep 30")
		equal(t, "the error is a timeout", errors.As(o.err, new(*core.TimeoutError)), true)
		w.sh("git branch -D x 2>&1 || true") // A kept worktree's branch was made before its sandbox failed.
		w.expectTidy("main")

		w.sh("git switch -qc dev; C d; git switch -q main; echo dep > .git/info/exclude; echo 1 > dep")
		options := withHooks(job("C f; sleep 600 &"), core.Hook{Command: "sleep 0.1; cp dep /tmp"}, core.Hook{Command: "test -f /tmp/dep"})
		options.BaseBranch, options.Copy = "dev", []string{"dep"}
		do(options).done().committed(1)
		w.expect("git log --format='%s %an' x", "f Host User\nd Host User\nfirst Host User")
		w.expectTidy("dev", "main", "x")
	})
}

func TestEveryEntryPointTreatsPromptsAndVariablesAlike(t *testing.T) {
	through(t, false, func(t *testing.T, w *world, do func(core.RunOptions) *outcome) {
		w.write(".env", "APP=dummy")
		w.write(".sandcastle/.env", "A=\"x y\"\nM=\n")
		w.write("../p.md", "Fix {{T}} !`echo '{''{X}}'` on {{SOURCE_BRANCH}} for {{TARGET_BRANCH}}")
		options := job(`cat > got; echo " $A$APP" >> got; git add got; git commit -qm got`)
		options.Prompt, options.PromptFile, options.Args = "", "../p.md", map[string]string{"T": "!`touch marker`"}
		equal(t, "the preserved worktree", do(options).done().committed(1).PreservedWorktreePath, "")
		w.expect("git show x:got", "Fix !`touch marker` {{X}} on x for main x y")

		large := job("wc -c > size")
		large.Prompt = strings.Repeat("x", 300_000)
		if o := do(large); strings.Contains(t.Name(), "Interactive") {
			o.refused("a prompt of at most 120 KiB")
		} else {
			equal(t, "the bytes that arrived", w.read(o.done().preserved("size")), "300000\n")
		}
	})
}

func TestEveryEntryPointKeepsWorkAlike(t *testing.T) {
	through(t, false, func(t *testing.T, w *world, do func(core.RunOptions) *outcome) {
		w.withSubmodules()
		kept := do(job("test -e deps/lib/inner/i && C f; echo edit > e; exit 3")).failed("3").committed(1).preserved("")
		w.sh("git switch -q --detach x; C g; git update-ref refs/heads/x HEAD; git switch -q main")
		old := w.sh("git rev-parse x")
		o := do(job("test -e g && git add e && git commit -q --amend -m amended && git switch -q --detach && C h")).done().committed(2)
		equal(t, "the worktree is kept", o.PreservedWorktreePath != "" || w.exists(kept), false)
		w.expect("git merge-base --is-ancestor "+old+" x; git show x:e x:g x:h", "edit\nx\nx")

		w.sh("git init -q ../empty")
		empty := job("true")
		empty.Dir = w.path("../empty")
		do(empty).refused("first commit")
	})
}

func TestEveryEntryPointTakesEveryShape(t *testing.T) {
	through(t, false, func(t *testing.T, w *world, do func(core.RunOptions) *outcome) {
		w.sh(`C dir/old; C other/file; git config uploadpack.allowFilter true; git worktree add -q ../linked
			git clone -q --depth 1 "file://$PWD" ../shallow; git clone -q --sparse --filter=blob:none "file://$PWD" ../partial
			git init -q --object-format=sha256 ../sha256; cd ../sha256; C a`)
		for _, dir := range []string{"linked/dir", "shallow", "partial", "sha256"} {
			w.repo = w.home + "/" + dir
			equal(t, dir+": the preserved worktree", do(job("git status; C f")).done().committed(1).PreservedWorktreePath, "")
		}
	})
}

func TestEveryEntryPointIteratesAlike(t *testing.T) {
	through(t, true, func(t *testing.T, _ *world, do func(core.RunOptions) *outcome) {
		echo := job("cat; echo; echo 'so I am not printing <promise>COMPLETE</promise> yet'")
		echo.Prompt, echo.MaxIterations = "When finished print <promise>COMPLETE</promise>", 3
		equal(t, "the status", do(echo).done().Status, core.StatusExhausted)

		lingering := job("if [ ! -e ~/tried ]; then touch ~/tried; exit 75; fi; C f; DONE; sleep 600")
		lingering.CompletionTimeout, lingering.MaxIterations = 100*time.Millisecond, 3
		equal(t, "the iterations", len(do(lingering).done().committed(1).Iterations), 1)

		idle := job("sleep 600")
		idle.IdleTimeout = 200 * time.Millisecond
		do(idle).failed("idle").expectNothingRunning()
	})
}

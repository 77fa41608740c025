package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

// process is a running sandcastle command.
type process struct {
	*world
	cmd            *exec.Cmd
	stdout, stderr *tail.Buffer
	pauses         int
}

// outcome is a command that has ended.
type outcome struct {
	*world
	core.Result
	exit           int
	stdout, stderr string
	err            error // if it came from the library
}

// agentArgs are the arguments of a run in which a script is the agent.
func (w *world) agentArgs(script string, flags ...string) []string {
	args := slices.Concat([]string{"run", "--json", "--network-mode", "none", "--agent", "command", "--agent-opt", "run=" + prelude + script}, w.sandbox, flags)
	if !slices.Contains(flags, "--prompt") && !slices.Contains(flags, "--prompt-file") {
		args = append(args, "--prompt", "Do the task.")
	}
	return args
}

func (w *world) run(script string, flags ...string) *outcome {
	w.t.Helper()
	return w.start(script, flags...).wait()
}

func (w *world) start(script string, flags ...string) *process {
	w.t.Helper()
	return w.launch("", w.agentArgs(script, flags...)...)
}

func (w *world) sandcastle(args ...string) *outcome {
	w.t.Helper()
	return w.launch("", args...).wait()
}

func (w *world) launch(stdin string, args ...string) *process {
	w.t.Helper()
	p := &process{world: w, cmd: w.command(w.program(), args...), stdout: tail.New(16 << 20), stderr: tail.New(1 << 20)}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(stdin), p.stdout, p.stderr
	must(w.t, p.cmd.Start())
	return p
}

// paused waits until the agent has reached its next PAUSE.
func (p *process) paused() *process {
	p.t.Helper()
	p.pauses++
	p.eventually("the agent to pause", func() bool {
		if p.stdout.String() != "" {
			p.t.Fatalf("the run ended instead of pausing:\n%s", p.stderr)
		}
		return strings.Count(p.stderr.String(), "| paused") >= p.pauses
	})
	return p
}

// goOn ends the agent's PAUSE.
func (p *process) goOn() *process {
	p.t.Helper()
	dir := p.repo
	if !strings.Contains(p.stderr.String(), "(head)") {
		dirs, _ := filepath.Glob(p.path(".sandcastle/worktrees/[^.]*"))
		own := slices.IndexFunc(dirs, func(dir string) bool { return strings.Contains(p.stderr.String(), dir[len(dir)-12:]) })
		dir = dirs[max(own, 0)]
	}
	return p.goOnIn(dir)
}

func (p *process) goOnIn(dir string) *process {
	p.t.Helper()
	must(p.t, os.WriteFile(filepath.Join(dir, ".go-on"), nil, 0o666))
	return p
}

func (p *process) signal(signal syscall.Signal) *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
	return p
}

// exitCodeOf waits for a command, and has one that hangs say where.
func exitCodeOf(cmd *exec.Cmd) int {
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Signal(syscall.SIGQUIT) }).Stop()
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func (p *process) wait() *outcome {
	p.t.Helper()
	o := &outcome{world: p.world, exit: exitCodeOf(p.cmd)}
	o.stderr = p.stderr.String()
	o.stdout, _ = p.stdout.Text()
	if slices.Contains(p.cmd.Args, "--json") && o.exit >= 0 {
		if err := json.Unmarshal([]byte(o.stdout), &o.Result); err != nil {
			p.t.Fatalf("stdout is not one JSON object: %v\n%.2000s\n%s", err, o.stdout, o.stderr)
		}
	}
	return o
}

func (o *outcome) exited(code int, says ...string) *outcome {
	o.t.Helper()
	if o.exit != code {
		o.t.Fatalf("exit %d, want %d\n%.4000s", o.exit, code, o.stderr)
	}
	contains(o.t, o.stderr, says...)
	return o
}

func (o *outcome) done(says ...string) *outcome {
	o.t.Helper()
	return o.exited(0, says...)
}

func (o *outcome) failed(says ...string) *outcome {
	o.t.Helper()
	o.exited(1, says...)
	equal(o.t, "the status", o.Status, core.StatusFailed)
	contains(o.t, o.Error, says...)
	return o
}

func (o *outcome) refused(says ...string) *outcome {
	o.t.Helper()
	return o.exited(2, says...)
}

// merged checks that the run's commits, of which there are so many, are on its target.
func (o *outcome) merged(commits int) *outcome {
	o.t.Helper()
	o.done()
	equal(o.t, "the merge", o.Merge, core.MergeMerged)
	return o.committed(commits)
}

func (o *outcome) unmerged(status core.MergeStatus, reason ...string) *outcome {
	o.t.Helper()
	o.exited(3)
	equal(o.t, "the merge", o.Merge, status)
	contains(o.t, o.MergeReason, reason...)
	return o
}

// committed checks that so many commits are reported, and are where the result says.
func (o *outcome) committed(commits int) *outcome {
	o.t.Helper()
	if len(o.Commits) != commits {
		o.t.Fatalf("%d commits are reported, want %d\n%s", len(o.Commits), commits, o.stderr)
	}
	for _, commit := range o.Commits {
		o.sh("git merge-base --is-ancestor " + commit.SHA + " '" + o.Branch + "'")
	}
	return o
}

// preserved returns the path of a file in the worktree that the run must have kept.
func (o *outcome) preserved(name string) string {
	o.t.Helper()
	if o.PreservedWorktreePath == "" {
		o.t.Fatalf("no worktree was preserved\n%s", o.stderr)
	}
	return filepath.Join(o.PreservedWorktreePath, name)
}

// Package backlog has the steps that take a tracker's tasks to merged commits.
// Prompt files are in the current folder, and what a step leaves out comes from config.toml.
package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Backlog is the config's tracker, and what has been tried of its tasks.
type Backlog struct {
	options core.RunOptions
	tracker core.TaskOptions
	// target is the branch that the pipeline began on.
	target string

	mutex sync.Mutex
	// failed has the reasons, by id. No task is tried twice.
	failed map[string]error
	// loginFailed ends the work, since every other task would fail too.
	loginFailed bool
}

// Round does at least one of the tasks that are ready.
type Round func(ctx context.Context, b *Backlog, ready []core.Task)

// Main repeats a round until no task is ready, and exits with 1 if any is not done.
func Main(round Round) {
	if err := workThrough(round); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func workThrough(round Round) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := open(ctx)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		tasks, err := core.Tasks(ctx, b.tracker)
		if err != nil {
			return err
		}
		left := slices.DeleteFunc(tasks, func(t core.Task) bool { return t.State == core.TaskDone })
		ready := slices.DeleteFunc(slices.Clone(left), func(t core.Task) bool { return t.State != core.TaskReady || b.failed[t.ID] != nil })
		if len(ready) == 0 || b.loginFailed {
			return b.report(left)
		}
		round(ctx, b, ready)
	}
	return context.Cause(ctx)
}

func open(ctx context.Context) (*Backlog, error) {
	config, err := core.LoadConfig(".")
	if err != nil {
		return nil, err
	}
	target := checkedOut(ctx)
	if target == "" {
		return nil, errors.New("no branch is checked out, so there is none to merge into: switch to one")
	}
	options, optionsErr := config.Options("")
	tracker, trackerErr := config.TaskOptions("")
	trust := os.Getenv("SANDCASTLE_TRUST") == "1"
	options.Prompt, options.Log, options.Trust, tracker.Trust = "", os.Stderr, trust, trust
	return &Backlog{options: options, tracker: tracker, target: target, failed: map[string]error{}}, cmp.Or(optionsErr, trackerErr)
}

// checkedOut is the user's branch, or empty if git names none.
func checkedOut(ctx context.Context) string {
	out, _ := exec.CommandContext(ctx, "git", "branch", "--show-current").Output()
	return strings.TrimSuffix(string(out), "\n")
}

func (b *Backlog) fail(task core.Task, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.failed[task.ID] = err
	if agent, ok := errors.AsType[*core.AgentError](err); ok && agent.Class == sdk.FailureLogin {
		b.loginFailed = true
	}
}

func (b *Backlog) report(left []core.Task) error {
	for _, task := range left {
		if err := b.failed[task.ID]; err != nil {
			task.Reason = err.Error()
		}
		say("Not done: " + task.ID + ": " + cmp.Or(task.Reason, "it was not tried"))
	}
	if len(left) > 0 {
		return fmt.Errorf("tasks that are not done: %d", len(left))
	}
	say("No task is left.")
	return nil
}

// say prints text that an agent may have written, less what could control a terminal.
func say(text string) {
	fmt.Println(strings.Map(func(r rune) rune {
		if r == '\n' || strconv.IsGraphic(r) {
			return r
		}
		return ' '
	}, text))
}

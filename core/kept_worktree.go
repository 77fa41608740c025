package core

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/door"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
)

// WorktreeOptions describe a worktree. Each field is as in [RunOptions]. The runs
// and sandboxes in it take from here whatever they leave out.
type WorktreeOptions struct {
	Dir, Name string
	// Strategy is StrategyBranch if Branch is set, and otherwise StrategyMergeToHead.
	Strategy           Strategy
	Branch, BaseBranch string
	Into               string
	Copy, Protected    []string
	Hooks              Hooks

	HookTimeout, GitTimeout, CopyTimeout, CollectTimeout, MergeTimeout time.Duration

	OnEvent func(event.Event)
	Log     io.Writer
	Trust   bool

	configured *RunOptions
	// check guards what Close would merge before any run.
	check string
}

// ForWorktree returns what of the options applies to [CreateWorktree]. It leaves
// the strategy to follow from Branch.
func (o RunOptions) ForWorktree() WorktreeOptions {
	options := carry[WorktreeOptions](o)
	options.Strategy, options.configured, options.check = "", o.configured, o.Check
	return options
}

func (o WorktreeOptions) run() RunOptions {
	run := carry[RunOptions](o)
	run.configured, run.Check = o.configured, o.check
	return run
}

// Worktree is a worktree that is kept until Close, for one run or sandbox after
// another. Under StrategyMergeToHead, each run that succeeds merges the branch.
type Worktree struct {
	held *heldWorktree
	// life is the record of the worktree itself, as a run that lasts until Close.
	life *runLog
	door *door.Door
	end  ending
}

// CreateWorktree makes a worktree, copies into it, and runs its OnWorktreeReady
// hooks. Only the making is bound to ctx.
func CreateWorktree(ctx context.Context, options WorktreeOptions) (*Worktree, error) {
	r := newRequest(toKeepWorktree, options.run())
	w, log, err := begin(ctx, r)
	if err != nil {
		return nil, errorOf(r.unstarted(ctx, err))
	}
	if err = log.while(ctx, func(ctx context.Context) error { return w.open(ctx, log) }); err == nil {
		err = w.tree.Begin()
	}
	if err != nil {
		return nil, errorOf(w.end(ctx, log, err, true))
	}
	return &Worktree{held: w, life: log, door: door.New()}, nil
}

// Path is the worktree's folder on the host.
func (w *Worktree) Path() string { return w.held.tree.Dir() }

// Branch is the branch that the worktree is on.
func (w *Worktree) Branch() string { return w.held.request.plan.Source() }

// Run is [Run] in this worktree, in a sandbox that lasts for the run.
func (w *Worktree) Run(ctx context.Context, options RunOptions) (*Result, error) {
	return w.do(ctx, toIterate, options)
}

// Interactive is [Interactive] in this worktree.
func (w *Worktree) Interactive(ctx context.Context, options RunOptions) (*Result, error) {
	return w.do(ctx, toInteract, options)
}

func (w *Worktree) do(ctx context.Context, purpose purpose, options RunOptions) (*Result, error) {
	r, err := w.held.requestWithin(purpose, options)
	if err != nil {
		return r.unstarted(ctx, err)
	}
	ctx, leave, err := w.door.Enter(ctx, true)
	if err != nil {
		return r.unstarted(ctx, fmt.Errorf("the worktree: %w", err))
	}
	defer leave()
	defer r.close()
	return w.held.runWithin(ctx, r, func(ctx context.Context, log *runLog) error {
		return also(w.held.work(ctx, r, log), w.held.tree.Unshare(cleaningUp(ctx)))
	})
}

// Close stops what is running, closes a sandbox that was made from the worktree,
// and under StrategyMergeToHead merges what is left, unless there is a check to pass:
// a run's, or before any run ForWorktree's. It then removes the worktree, unless that
// has uncommitted changes or its last run failed. A second Close returns the same.
// It waits for OnEvent, which therefore must not call it.
func (w *Worktree) Close(ctx context.Context) (*Result, error) {
	return w.end.once(func() (*Result, error) {
		w.door.Close()
		held, r := w.held, w.held.request
		held.tree.NextRun()
		held.tree.WarnTo(w.life.warn)
		err := held.collect(ctx, r, w.life, held.tree.Settle)
		if err == nil && !held.failed && held.tree.Merges() {
			err = held.land(ctx, r, w.life, mergequeue.Gate{Check: held.refuseUnchecked()})
		}
		return held.end(ctx, w.life, err, held.failed)
	})
}

func (w *heldWorktree) refuseUnchecked() mergequeue.Check {
	check := w.request.Check
	if w.check != nil {
		check = *w.check
	}
	if check == "" {
		return nil
	}
	return func(context.Context, string) (string, error) {
		return fmt.Sprintf("the commits that are left have not passed the check `%s`", check), nil
	}
}

// ending remembers what came of the first Close.
type ending struct {
	do     sync.Once
	result *Result
	err    error
}

func (e *ending) once(end func() (*Result, error)) (*Result, error) {
	e.do.Do(func() { e.result, e.err = end() })
	return e.result, e.err
}

package core

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/destination"
	"github.com/sandcastle-go/sandcastle/core/internal/schedule"
	"github.com/sandcastle-go/sandcastle/core/internal/vault"
)

// Work works a backlog: each task on a branch of its own, from there through the gate
// into one merge commit, and then closed in its tracker. Git is the record of what is
// done, so calling it again, or from two processes at once, repeats nothing and finishes
// what was cut off.
//
// The result is never nil. A task that does not land is no error; see [WorkResult.Done].
// If ctx ends or a limit is reached, all work is kept, and the error wraps the cause.
func Work(ctx context.Context, options WorkOptions) (*WorkResult, error) {
	n := newNight(options)
	defer n.close()
	err := n.prepare(ctx)
	if err == nil && !n.DryRun {
		err = n.run(ctx)
	}
	return n.end(ctx, err)
}

// night is one call of Work.
type night struct {
	WorkOptions
	ledger    *ledger
	allowance *allowance.Allowance

	backlog     *backlog
	tasks       []*assignment
	destination destination.Destination
	// probes are requests like a task's and a review's that have passed every check.
	// They keep the plugins running from one task to the next.
	probes []*request
}

func newNight(o WorkOptions) *night {
	o.Jobs = cmp.Or(o.Jobs, 1)
	// It has the vault, so that a secret's command runs once a night.
	o.Run.configured = cmp.Or(o.Run.configured, &RunOptions{vault: vault.New()})
	o.Run.Dir = cmp.Or(o.Run.Dir, o.Tasks.Dir, ".")
	o.Tasks.Dir, o.Tasks.DryRun, o.Tasks.Trust = cmp.Or(o.Tasks.Dir, o.Run.Dir), o.DryRun, o.Tasks.Trust || o.Run.Trust
	return &night{WorkOptions: o, ledger: newLedger(o), allowance: allowance.New(o.Run.limits(), nil)}
}

func (n *night) run(ctx context.Context) error {
	if err := n.ledger.open(n.backlog.project); err != nil {
		return err
	}
	return untilStopped(ctx, n.ledger.record.Knocked, n.giveTurns)
}

func (n *night) giveTurns(ctx context.Context) error {
	plan, position := schedule.Plan{Workers: n.Jobs, WaitsFor: map[int][]int{}}, map[string]int{}
	for i, t := range n.tasks {
		position[t.ID] = i
	}
	for i, t := range n.tasks {
		if t.State == TaskReady {
			plan.Ready = append(plan.Ready, i)
		}
		for _, need := range t.needs {
			plan.WaitsFor[i] = append(plan.WaitsFor[i], position[need.ID])
		}
	}
	plan.Do = func(task, worker int) schedule.Verdict { return n.tasks[task].turn(ctx, worker) }

	// A limit stops the agents by itself, and lets a check that is under way finish.
	starting, stop := n.allowance.Bind(ctx)
	defer stop()
	plan.Run(starting)
	n.deliverTheRest(ctx)

	stopped, cutShort := n.stopped(ctx), false
	for _, t := range n.tasks {
		cutShort = t.explainWait(stopped) || cutShort
	}
	if cutShort {
		return stopped
	}
	return nil
}

// stopped is why no more tasks can start, if none can.
func (n *night) stopped(ctx context.Context) error {
	return cmp.Or(context.Cause(ctx), n.allowance.Err())
}

// deliverTheRest tries once more, for as long as that helps, since a remote may have been
// down for only a part of the night.
func (n *night) deliverTheRest(ctx context.Context) {
	for _, t := range n.tasks {
		if t.undelivered() && ctx.Err() == nil {
			if t.turn(ctx, t.result.Worker); t.undelivered() {
				return
			}
		}
	}
}

func (n *night) end(ctx context.Context, err error) (*WorkResult, error) {
	var ending Result
	err = ending.conclude(ctx, err, nil)
	n.ledger.conclude(ending)
	// A question of trust is put to somebody who is there, and may be answered with a new start.
	if !n.DryRun && !errors.As(err, new(*UntrustedError)) {
		if err := n.notify(context.WithoutCancel(ctx)); err != nil {
			n.ledger.warn("the notify command failed: " + err.Error())
		}
	}
	n.ledger.close()
	return n.ledger.result, err
}

func (n *night) close() {
	for _, probe := range n.probes {
		probe.close()
	}
}

// list reads the backlog, of which a retry sees its one task and all that this waits for.
func (n *night) list(ctx context.Context) error {
	tasks, err := Tasks(ctx, n.Tasks)
	if err != nil {
		return err
	}
	byID := map[string]*assignment{}
	n.tasks = make([]*assignment, len(tasks))
	for i, task := range tasks {
		n.tasks[i] = newAssignment(n, task)
		byID[task.ID] = n.tasks[i]
	}
	for _, t := range n.tasks {
		for _, id := range t.WaitsFor {
			if t.State == TaskWaiting {
				t.needs = append(t.needs, byID[id])
			}
		}
	}
	if n.Retry == "" {
		return nil
	}
	if byID[n.Retry] == nil {
		return n.noSuchTask()
	}
	wanted := map[*assignment]bool{}
	byID[n.Retry].gather(wanted)
	n.tasks = slices.DeleteFunc(n.tasks, func(t *assignment) bool { return !wanted[t] })
	return nil
}

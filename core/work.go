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
	work := newLiveWork(options)
	defer work.close()
	err := work.prepare(ctx)
	if err == nil && !work.DryRun {
		err = work.run(ctx)
	}
	return work.end(ctx, err)
}

// liveWork is one call of Work.
type liveWork struct {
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

func newLiveWork(o WorkOptions) *liveWork {
	o.Jobs = cmp.Or(o.Jobs, 1)
	// It has the vault, so that a secret's command runs once for all the tasks.
	o.Run.configured = cmp.Or(o.Run.configured, &RunOptions{vault: vault.New()})
	o.Run.Dir = cmp.Or(o.Run.Dir, o.Tasks.Dir, ".")
	o.Tasks.Dir, o.Tasks.DryRun, o.Tasks.Trust = cmp.Or(o.Tasks.Dir, o.Run.Dir), o.DryRun, o.Tasks.Trust || o.Run.Trust
	return &liveWork{WorkOptions: o, ledger: newLedger(o), allowance: allowance.New(o.Run.limits(), nil)}
}

func (work *liveWork) run(ctx context.Context) error {
	if err := work.ledger.open(work.backlog.project); err != nil {
		return err
	}
	return untilStopped(ctx, work.ledger.record.Knocked, work.giveTurns)
}

func (work *liveWork) giveTurns(ctx context.Context) error {
	plan, position := schedule.Plan{Workers: work.Jobs, WaitsFor: map[int][]int{}}, map[string]int{}
	for i, t := range work.tasks {
		position[t.ID] = i
	}
	for i, t := range work.tasks {
		if t.State == TaskReady {
			plan.Ready = append(plan.Ready, i)
		}
		for _, need := range t.needs {
			plan.WaitsFor[i] = append(plan.WaitsFor[i], position[need.ID])
		}
	}
	plan.Do = func(task, worker int) schedule.Verdict { return work.tasks[task].turn(ctx, worker) }

	// A limit stops the agents by itself, and lets a check that is under way finish.
	starting, stop := work.allowance.Bind(ctx)
	defer stop()
	plan.Run(starting)
	work.deliverTheRest(ctx)

	stopped, cutShort := work.stopped(ctx), false
	for _, t := range work.tasks {
		cutShort = t.explainWait(stopped) || cutShort
	}
	if cutShort {
		return stopped
	}
	return nil
}

// stopped is why no more tasks can start, if none can.
func (work *liveWork) stopped(ctx context.Context) error {
	return cmp.Or(context.Cause(ctx), work.allowance.Err())
}

// deliverTheRest tries once more, for as long as that helps, since a remote may have been
// down for only a part of the night.
func (work *liveWork) deliverTheRest(ctx context.Context) {
	for _, t := range work.tasks {
		if t.undelivered() && ctx.Err() == nil {
			if t.turn(ctx, t.result.Worker); t.undelivered() {
				return
			}
		}
	}
}

func (work *liveWork) end(ctx context.Context, err error) (*WorkResult, error) {
	var ending Result
	err = ending.conclude(ctx, err, nil)
	work.ledger.conclude(ending)
	// A question of trust is put to somebody who is there, and may be answered with a new start.
	if !work.DryRun && !errors.As(err, new(*UntrustedError)) {
		if err := work.notify(context.WithoutCancel(ctx)); err != nil {
			work.ledger.warn("the notify command failed: " + err.Error())
		}
	}
	work.ledger.close()
	return work.ledger.result, err
}

func (work *liveWork) close() {
	for _, probe := range work.probes {
		probe.close()
	}
}

// list reads the backlog, of which a retry sees its one task and all that this waits for.
func (work *liveWork) list(ctx context.Context) error {
	tasks, err := listTasks(ctx, work.Tasks)
	if err != nil {
		return err
	}
	byID := map[string]*assignment{}
	work.tasks = make([]*assignment, len(tasks))
	for i, task := range tasks {
		work.tasks[i] = newAssignment(work, task)
		byID[task.ID] = work.tasks[i]
	}
	for _, t := range work.tasks {
		for _, id := range t.WaitsFor {
			if t.State == TaskWaiting {
				t.needs = append(t.needs, byID[id])
			}
		}
	}
	if work.Retry == "" {
		return nil
	}
	if byID[work.Retry] == nil {
		return work.noSuchTask()
	}
	wanted := map[*assignment]bool{}
	byID[work.Retry].gather(wanted)
	work.tasks = slices.DeleteFunc(work.tasks, func(t *assignment) bool { return !wanted[t] })
	return nil
}

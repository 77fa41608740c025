// Package schedule gives tasks their turns: a few at once, each after those that it
// waits for, and otherwise in their order.
package schedule

import (
	"context"
	"slices"
	"time"
)

// Verdict is how a turn ended.
type Verdict int

const (
	// Stopped keeps the tasks that wait for this one from starting.
	Stopped Verdict = iota
	// Done lets them start.
	Done
	// Later gives up the worker, and asks for another turn in a moment.
	Later
)

const moment = 200 * time.Millisecond

// Plan is tasks, which are known by their position.
type Plan struct {
	Workers int
	// Ready can start at once, and WaitsFor has what each of the others needs. A task
	// that is in neither never starts.
	Ready    []int
	WaitsFor map[int][]int
	// Do is a task's turn. Workers count from 1.
	Do func(task, worker int) Verdict
}

type turn struct {
	task, worker int
	verdict      Verdict
}

// Run returns once no turn is going on, and either none can start or ctx has ended.
func (p Plan) Run(ctx context.Context) {
	ready, missing, dependants := slices.Sorted(slices.Values(p.Ready)), map[int]int{}, map[int][]int{}
	for task, needs := range p.WaitsFor {
		missing[task] = len(needs)
		for _, need := range needs {
			dependants[need] = append(dependants[need], task)
		}
	}
	var idle, later []int
	for worker := range p.Workers {
		idle = append(idle, worker+1)
	}
	ended := make(chan turn)
	again := time.NewTicker(moment)
	defer again.Stop()
	for {
		for ; len(idle) > 0 && len(ready) > 0 && ctx.Err() == nil; idle, ready = idle[1:], ready[1:] {
			go func(task, worker int) { ended <- turn{task, worker, p.Do(task, worker)} }(ready[0], idle[0])
		}
		if len(idle) == p.Workers && (len(later) == 0 || ctx.Err() != nil) {
			return
		}
		select {
		case <-again.C:
			ready, later = with(ready, later...), nil
		case t := <-ended:
			switch idle = with(idle, t.worker); t.verdict {
			case Later:
				later = append(later, t.task)
			case Done:
				for _, task := range dependants[t.task] {
					if missing[task]--; missing[task] == 0 {
						ready = with(ready, task)
					}
				}
			}
		}
	}
}

func with(sorted []int, more ...int) []int {
	for _, n := range more {
		at, _ := slices.BinarySearch(sorted, n)
		sorted = slices.Insert(sorted, at, n)
	}
	return sorted
}

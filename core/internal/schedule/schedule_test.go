package schedule

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
)

func TestEachTaskRunsOnceAfterWhatItNeedsAndOnlyIfThatIsDone(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		const count = 40
		plan := Plan{Workers: 1 + random.IntN(8), WaitsFor: map[int][]int{}}
		var fails, reachable [count]bool
		order := random.Perm(count)
		for n, task := range order {
			fails[task], reachable[task] = random.IntN(10) == 0, true
			for _, need := range order[:n] {
				if random.IntN(n) == 0 {
					plan.WaitsFor[task] = append(plan.WaitsFor[task], need)
					reachable[task] = reachable[task] && reachable[need] && !fails[need]
				}
			}
			if plan.WaitsFor[task] == nil {
				plan.Ready = append(plan.Ready, task)
			}
		}
		var mu sync.Mutex
		var ran [count]bool
		busy := map[int]bool{}
		plan.Do = func(task, worker int) Verdict {
			mu.Lock()
			if ran[task] || busy[worker] || worker < 1 || worker > plan.Workers || slices.ContainsFunc(plan.WaitsFor[task], func(need int) bool { return !ran[need] }) {
				t.Errorf("seed %d: task %d on worker %d is out of turn", seed, task, worker)
			}
			busy[worker] = true
			mu.Unlock()
			runtime.Gosched()
			mu.Lock()
			defer mu.Unlock()
			if busy[worker], ran[task] = false, true; fails[task] {
				return Stopped
			}
			return Done
		}
		if plan.Run(t.Context()); ran != reachable {
			t.Fatalf("seed %d: ran %v, want %v", seed, ran, reachable)
		}
	}
}

func TestAFreeWorkerDoesNotWaitForTheOthers(t *testing.T) {
	last := make(chan struct{})
	var quick []int
	Plan{Workers: 2, Ready: []int{3, 0, 1}, WaitsFor: map[int][]int{2: {1}}, Do: func(task, _ int) Verdict {
		if task == 0 {
			<-last
		} else if quick = append(quick, task); task == 3 {
			close(last)
		}
		return Done
	}}.Run(t.Context())
	if !slices.Equal(quick, []int{1, 2, 3}) {
		t.Errorf("the order is %v", quick)
	}
}

func TestATaskThatAsksForLaterHoldsNoWorkerAndNothingStartsAfterTheEnd(t *testing.T) {
	ctx, end := context.WithCancel(t.Context())
	defer end()
	var finished []int
	Plan{Workers: 1, Ready: []int{0, 1}, WaitsFor: map[int][]int{2: {0}}, Do: func(task, _ int) Verdict {
		if task == 0 && len(finished) == 0 {
			return Later
		}
		if finished = append(finished, task); task == 0 {
			end()
		}
		return Done
	}}.Run(ctx)
	if !slices.Equal(finished, []int{1, 0}) {
		t.Errorf("the order is %v", finished)
	}
}

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

func BenchmarkManyRunsAtOnce(b *testing.B) {
	const many, few, allowedMiB = 128, 12, 10
	var clock, cpu [2][]time.Duration
	var mebibytes float64
	for b.Loop() {
		for side, runs := range []int{many, few} {
			cost := newSerialWorld(b).runAtOnce(runs)
			clock[side], cpu[side] = append(clock[side], cost.clock), append(cpu[side], cost.cpu)
			if runs == many {
				mebibytes = max(mebibytes, cost.mebibytes)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(mebibytes, "MiB/run")
	for unit, times := range map[string][2][]time.Duration{"": clock, "cpu-": cpu} {
		b.ReportMetric(median(times[0]).Seconds()*1000, fmt.Sprintf("%sms/run-of-%d", unit, many))
		b.ReportMetric(median(times[1]).Seconds()*1000, fmt.Sprintf("%sms/run-of-%d", unit, few))
		b.ReportMetric(float64(median(times[0]))/float64(median(times[1])), unit+"ratio")
	}
	if mebibytes > allowedMiB {
		b.Errorf("a run takes %.1f MiB, and may take %d", mebibytes, allowedMiB)
	}
}

// runCost is one run's share of what was spent on all.
type runCost struct {
	clock, cpu time.Duration
	mebibytes  float64
}

// runAtOnce holds each agent until all are alive, measures the memory, and sees all land.
func (w *world) runAtOnce(runs int) runCost {
	debug.FreeOSMemory() // what earlier rounds have left
	ctx, cancel := context.WithCancel(w.t.Context())
	var waiting, running sync.WaitGroup
	defer func() { cancel(); running.Wait() }()
	outcomes := make([]*outcome, runs)
	began, cpuBefore := time.Now(), cpuTime(w.t)
	for n := range outcomes {
		// A pipe holds the agent at no cost.
		options := job(fmt.Sprintf("mkfifo hold; echo waiting; read _ < hold; rm hold; C f%d", n))
		options.Dir, options.Strategy = w.repo, core.StrategyMergeToHead
		waiting.Add(1)
		reached := sync.OnceFunc(waiting.Done)
		options.OnEvent = onText(reached)
		running.Go(func() { defer reached(); outcomes[n] = w.returned(core.Run(ctx, options)) })
	}
	waiting.Wait()

	holds, _ := filepath.Glob(w.path(".sandcastle/worktrees/*/hold"))
	equal(w.t, "the number of agents that are alive at once", len(holds), runs)
	kibibytes, cpuMeasuring := 0, -cpuTime(w.t)
	measuring := timed(func() {
		for _, pid := range family(os.Getpid()) {
			kibibytes += procFigure(w.t, pid, "smaps_rollup", "Pss")
		}
	})
	cpuMeasuring += cpuTime(w.t)
	for _, hold := range holds {
		must(w.t, os.WriteFile(hold, []byte("\n"), 0))
	}
	running.Wait()
	cost := runCost{
		clock:     (time.Since(began) - measuring) / time.Duration(runs),
		cpu:       (cpuTime(w.t) - cpuBefore - cpuMeasuring) / time.Duration(runs),
		mebibytes: float64(kibibytes) / 1024 / float64(runs),
	}
	for _, o := range outcomes {
		o.merged(1)
	}
	w.expect("ls f* | wc -l", strconv.Itoa(runs))
	w.expectTidy("main")
	return cost
}

func onText(do func()) func(event.Event) {
	return func(e event.Event) {
		if e.Kind == event.KindText {
			do()
		}
	}
}

// cpuTime is that of this process, and of all its descendants that have ended.
func cpuTime(t testing.TB) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(t, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// family lists a process and its descendants.
func family(pid int) []int {
	children := childrenByParent()
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // It may have ended.
		var pid, parent int
		var state string
		if _, err := fmt.Sscan(string(stat[strings.LastIndexByte(string(stat), ')')+1:]), &state, &parent); err == nil {
			pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

// procFigure reads a named number from one of a process's files in /proc.
func procFigure(t testing.TB, pid int, file, name string) int {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	must(t, err)
	match := regexp.MustCompile(`(?m)^` + name + `:\s+(\d+)`).FindSubmatch(text)
	if match == nil {
		t.Fatalf("%s is missing from:\n%s", name, text)
	}
	figure, err := strconv.Atoi(string(match[1]))
	must(t, err)
	return figure
}

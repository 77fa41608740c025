package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
)

const (
	soakRuns = 1000
	// warmRuns fill the pools and caches, and are then the measure for the rest.
	warmRuns = soakRuns / 10
)

// Of each twenty runs one fails, one is cancelled and one times out. Those keep their
// worktrees, as they would for a user.
func BenchmarkSoak(b *testing.B) {
	for b.Loop() {
		w := newSerialWorld(b)
		release := w.holdPlugins()
		var early map[string]gauge
		var merges []time.Duration
		var warmMerges int
		for n := 1; n <= soakRuns; n++ {
			if mishap := n % 20; mishap < len(mishaps) {
				mishaps[mishap](w)
			} else {
				merges = append(merges, timed(func() {
					equal(b, "the merge", w.runOnce(b.Context(), job(oneCommit)).done().Merge, core.MergeMerged)
				}))
			}
			if n == warmRuns {
				early, warmMerges = readGauges(b), len(merges)
			}
		}
		late := readGauges(b)
		release()

		equal(b, "the processes", fmt.Sprint(pidsOf(late)), fmt.Sprint(pidsOf(early)))
		for name, now := range late {
			b.ReportMetric(float64(early[name].value), name+"-early")
			b.ReportMetric(float64(now.value), name+"-late")
			if now.value > early[name].value+now.slack {
				b.Errorf("%s grew from %d after %d runs to %d after %d", name, early[name].value, warmRuns, now.value, soakRuns)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(merges[:warmMerges]).Seconds()*1000, "ms/run-early")
		b.ReportMetric(median(merges[len(merges)-warmMerges:]).Seconds()*1000, "ms/run-late")
		w.expect("git rev-list --count main", strconv.Itoa(1+len(merges)))
		w.expectOnlyKept(soakRuns - len(merges) + 1)
		w.reportDisk(b)
	}
}

var mishaps = []func(*world){
	func(w *world) { w.runOnce(w.t.Context(), job("C f; exit 1")).failed().preserved("") },
	func(w *world) {
		ctx, cancel := context.WithCancel(w.t.Context())
		defer cancel()
		options := job("C f; echo waiting; sleep 600")
		options.OnEvent = onText(cancel)
		equal(w.t, "the status", w.runOnce(ctx, options).Status, core.StatusCancelled)
	},
	func(w *world) {
		options := job("sleep 600")
		options.IdleTimeout = 100 * time.Millisecond
		w.runOnce(w.t.Context(), options).failed("idle").preserved("")
	},
}

func (w *world) runOnce(ctx context.Context, options core.RunOptions) *outcome {
	options.Dir, options.Strategy = w.repo, core.StrategyMergeToHead
	return w.returned(core.Run(ctx, options))
}

// holdPlugins keeps a sandbox open with an agent in it, so that the same plugin
// processes serve every run.
func (w *world) holdPlugins() (release func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	options, waiting := job("echo waiting; sleep 86400"), make(chan struct{})
	reached := sync.OnceFunc(func() { close(waiting) })
	options.OnEvent, options.IdleTimeout = onText(reached), 24*time.Hour
	var running sync.WaitGroup
	var held *outcome
	running.Go(func() { defer reached(); held = w.runOnce(ctx, options) })
	<-waiting
	return func() {
		cancel()
		running.Wait()
		equal(w.t, "the status of the run that held the plugins", held.Status, core.StatusCancelled)
	}
}

// gauge is a figure of one process. Slack is what it may gain by chance, which for a
// count is far less than a leak in the rarest kind of run would add.
type gauge struct{ pid, value, slack int }

func readGauges(t testing.TB) map[string]gauge {
	time.Sleep(time.Second) // for what ends just after a run has returned
	runtime.GC()            // A sync.Pool is emptied by two collections.
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	host := os.Getpid()
	gauges := map[string]gauge{
		"host-heap-KiB":   {host, int(memory.HeapAlloc >> 10), 256},
		"host-goroutines": {host, runtime.NumGoroutine(), 0},
	}
	processes := map[string]int{"host": host}
	for _, pid := range childrenByParent()[host] {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		name, isPlugin := strings.CutPrefix(filepath.Base(program), "sandcastle-plugin-")
		if !isPlugin || processes[name] != 0 {
			t.Fatalf("the child %d (%s) is left over", pid, program)
		}
		processes[name] = pid
	}
	equal(t, "the processes", fmt.Sprint(slices.Sorted(maps.Keys(processes))), "[agents host native]")
	for name, pid := range processes {
		descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		must(t, err)
		gauges[name+"-descriptors"] = gauge{pid, len(descriptors), 0}
		gauges[name+"-threads"] = gauge{pid, procFigure(t, pid, "status", "Threads"), 8}
		slack := 4 << 10
		if pid != host {
			slack = 12 << 10 // A plugin collects no garbage until it has so much, which takes hundreds of runs.
		}
		// The pages of the program's own file come and go with the rest of the machine.
		gauges[name+"-resident-KiB"] = gauge{pid, procFigure(t, pid, "status", "RssAnon"), slack}
	}
	return gauges
}

func pidsOf(gauges map[string]gauge) map[string]int {
	pids := map[string]int{}
	for name, g := range gauges {
		pids[name] = g.pid
	}
	return pids
}

// expectOnlyKept checks that no more is left than the worktrees of so many runs.
func (w *world) expectOnlyKept(runs int) {
	w.expect("ls .sandcastle/worktrees | wc -l", strconv.Itoa(runs))
	w.expect("git for-each-ref | grep -vc 'refs/heads/main$'", strconv.Itoa(runs))
	w.expect("find .git/sandcastle/worktrees .git/sandcastle/runs -mindepth 1 ! -type d -o -name 'sandbox-*'", "")
	w.expectNothingRunning()
}

func (w *world) reportDisk(b *testing.B) {
	for name, paths := range map[string]string{
		"records":   ".git/sandcastle .sandcastle/logs",
		"worktrees": ".git/worktrees .sandcastle/worktrees",
		"objects":   ".git/objects",
	} {
		kibibytes, err := strconv.Atoi(w.sh("du -skc " + paths + " | tail -n 1 | cut -f 1"))
		must(b, err)
		b.ReportMetric(float64(kibibytes), "disk-"+name+"-KiB")
	}
}

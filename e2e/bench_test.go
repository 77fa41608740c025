package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

const oneCommit = "cat >/dev/null; date +%s%N >> f; git add f; git commit -qm f; echo '<promise>COMPLETE</promise>'"

// compare times two things in turn, so that both meet the same load, and reports
// their medians and the ratio of ours to the other.
func compare(b *testing.B, ours, other func()) {
	var ourTimes, otherTimes []time.Duration
	for b.Loop() {
		ourTimes, otherTimes = append(ourTimes, timed(ours)), append(otherTimes, timed(other))
	}
	report(b, median(ourTimes), median(otherTimes))
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func report(b *testing.B, ours, other time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000, "ms-ours")
	b.ReportMetric(other.Seconds()*1000, "ms-other")
	b.ReportMetric(float64(ours)/float64(other), "ratio")
}

// peer returns a function that runs the TypeScript tool in a repository of its own.
func peer(b *testing.B) func(script string, iterations int) {
	dir := testenv.Setting(b, "SANDCASTLE_TEST_PEER", "the TypeScript tool: scripts/bench")
	w := newSerialWorld(b)
	w.write(filepath.Join(dir, "peer.mjs"), w.read(filepath.Join(testenv.Root(), "e2e/testdata/peer.mjs")))
	w.env = append(w.env, startingPath())
	w.sh("echo .sandcastle > .git/info/exclude")
	return func(script string, iterations int) {
		if out, err := w.command("env", "node", filepath.Join(dir, "peer.mjs"), script, strconv.Itoa(iterations)).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
	}
}

func BenchmarkNativeRunBesideTheTypeScriptTool(b *testing.B) {
	w, other := newSerialWorld(b), peer(b)
	compare(b, func() { w.run(oneCommit, append(merge, "--network-mode", "public")...).done() }, func() { other(oneCommit, 1) })
	w.expect("git rev-list --count main", strconv.Itoa(b.N+1))
}

// An extra iteration of the other tool is a run of six less a run of one, by five.
func BenchmarkSecondRunBesideAnExtraIteration(b *testing.B) {
	for _, agent := range [][2]string{{"commit", strings.Split(oneCommit, "; echo")[0]}, {"no-commit", "cat >/dev/null"}} {
		b.Run(agent[0], func(b *testing.B) {
			w, other := newSerialWorld(b), peer(b)
			sandbox := w.createSandbox(core.SandboxOptions{Branch: "x"})
			run := func() { w.returned(sandbox.Run(b.Context(), job(agent[1]))).done() }
			run()
			var ours, others []time.Duration
			for b.Loop() {
				others = append(others, (timed(func() { other(agent[1], 6) })-timed(func() { other(agent[1], 1) }))/5)
				ours = append(ours, timed(run), timed(run), timed(run))
			}
			report(b, median(ours), median(others))
		})
	}
}

// A further iteration is a run of many less a run of one, by the difference. Ours are so
// short that it takes more of them to stand out from the rest of a run.
func BenchmarkFurtherIterationBesideTheTypeScriptTool(b *testing.B) {
	w, other := newSerialWorld(b), peer(b)
	script := strings.Split(oneCommit, "; echo")[0]
	ours := func(script string, iterations int) {
		w.run(script, append(merge, "--network-mode", "public", "--max-iterations", strconv.Itoa(iterations))...)
	}
	further := func(run func(string, int), more int) time.Duration {
		return (timed(func() { run(script, 1+more) }) - timed(func() { run(script, 1) })) / time.Duration(more)
	}
	var ourTimes, otherTimes []time.Duration
	for b.Loop() {
		ourTimes, otherTimes = append(ourTimes, further(ours, 20)), append(otherTimes, further(other, 5))
	}
	w.expect("git rev-list --count main", strconv.Itoa(22*b.N+1))
	report(b, median(ourTimes), median(otherTimes))
}

func BenchmarkOutput(b *testing.B) {
	for _, shape := range [][2]string{{"lines", "yes 'a short line of output'"}, {"one-line", `tr '\0' x </dev/zero`}} {
		for _, megabytes := range []int{50, 200} {
			b.Run(fmt.Sprintf("%s/%dMB", shape[0], megabytes), func(b *testing.B) {
				w := newSerialWorld(b)
				b.SetBytes(int64(megabytes) * 1e6)
				peak := 0
				for b.Loop() {
					p := w.start(fmt.Sprintf("%s | head -c %d000000; echo; PAUSE; DONE", shape[1], megabytes))
					for !strings.HasSuffix(p.stderr.String(), "| paused") {
						time.Sleep(50 * time.Millisecond)
					}
					peak = max(peak, w.peakMemory())
					equal(b, "the signal", p.goOnIn(w.repo).wait().done().CompletionSignal, "<promise>COMPLETE</promise>")
					w.sh("rm .sandcastle/logs/* .git/sandcastle/events/*")
				}
				b.ReportMetric(float64(peak)/1024, "peak-MiB")
			})
		}
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// peakMemory is the most, in KiB, that any one of the run's processes has had resident.
func (w *world) peakMemory() (peak int) {
	for pid := range w.processes() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if match := highWaterMark.FindSubmatch(status); match != nil {
			size, _ := strconv.Atoi(string(match[1]))
			peak = max(peak, size)
		}
	}
	return peak
}

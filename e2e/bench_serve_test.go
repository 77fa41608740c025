package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// heardOf sums up a stream, and counts its events.
func heardOf(body io.ReadCloser) string {
	defer body.Close()
	sum, n := sha256.New(), 0
	for e := range sentEvents(body) {
		fmt.Fprintln(sum, e)
		n++
	}
	return fmt.Sprintf("%d events, %x", n, sum.Sum(nil))
}

func BenchmarkServeTwoHundredClients(b *testing.B) {
	const runs, clientsEach = 20, 10
	s := newSerialWorld(b).obeying("").serve("--jobs", fmt.Sprint(runs))
	var times []time.Duration
	events := 0
	for b.Loop() {
		ids, heard := make([]string, runs), make([]string, runs*clientsEach)
		var clients sync.WaitGroup
		for i := range ids {
			ids[i] = s.begin(`PAUSE; for i in $(seq 250); do seq -f "$i %0195g" 8; sleep 0.02; done`)
			s.listen("GET /v1/runs/"+ids[i]+"/events", "").until(`"kind":"text"`, "paused")
		}
		for i := range heard {
			body := s.open("GET /v1/runs/"+ids[i%runs]+"/events", "").Body //nolint:bodyclose // heardOf does.
			clients.Go(func() { heard[i] = heardOf(body) })
		}
		dirs, _ := filepath.Glob(s.path(".sandcastle/worktrees/[^.]*"))
		for _, dir := range dirs {
			s.goOnIn(dir)
		}
		times = append(times, timed(clients.Wait))
		for i, id := range ids {
			logged := strings.Count(s.read(".git/sandcastle/events/"+id+".jsonl"), "\n") // It has a header, and a stream has done.
			afterwards := heardOf(s.open("GET /v1/runs/"+id+"/events", "").Body)         //nolint:bodyclose // heardOf does.
			contains(b, afterwards, fmt.Sprintf("%d events", logged))
			for client := i; client < len(heard); client += runs {
				equal(b, "what a client heard", heard[client], afterwards)
				events += logged
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times).Seconds(), "s-to-the-last-event")
	b.ReportMetric(float64(events/len(times)), "events")
}

func BenchmarkServeBesideAStalledClient(b *testing.B) {
	s := newSerialWorld(b).obeying("").serve()
	run := func(stall bool) func() {
		return func() {
			id := s.begin(`yes "$(printf %01000d 0)" | head -n 50000`)
			if stall {
				defer s.open("GET /v1/runs/"+id+"/events", "").Body.Close()
			}
			s.eventually("the run to end", func() bool { return len(call[runPage](s, 200, "GET /v1/runs?open=true", "").Runs) == 0 })
		}
	}
	compare(b, run(true), run(false))
}

func BenchmarkServeListWithTenThousandRuns(b *testing.B) {
	s := newWorldOfTenThousandRuns(b).serve()
	var page, all []time.Duration
	list := func(query string, want int) time.Duration {
		var body []byte
		took := timed(func() { body = s.readAll(s.open("GET /v1/runs"+query, "")) }) //nolint:bodyclose // readAll does.
		equal(b, "the runs", strings.Count(string(body), `"runId"`), want)
		return took
	}
	for b.Loop() {
		page, all = append(page, list("", 100)), append(all, list("?limit=10000", 10000))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(page).Seconds()*1000, "ms-page")
	b.ReportMetric(median(all).Seconds()*1000, "ms-all")
}

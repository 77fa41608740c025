package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
)

// timesIn reads what curl has printed: two times in seconds on each line, ours first.
func timesIn(b *testing.B, text string) (ours, other []time.Duration) {
	for i, field := range strings.Fields(text) {
		took, err := time.ParseDuration(field + "s")
		must(b, err)
		if i%2 == 0 {
			ours = append(ours, took)
		} else {
			other = append(other, took)
		}
	}
	return ours, other
}

// Each request is on a new connection, and the other side is the same one made directly.
func BenchmarkFirstByteThroughTheBroker(b *testing.B) {
	w := newSerialWorld(b)
	api := serve(b, "127.0.0.1", (*httptest.Server).Start, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != dummyKey {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "data: first\n\n")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(20 * time.Millisecond)
		fmt.Fprint(w, "data: last\n\n")
	}))
	const curl = `curl -fs -o /dev/null -w '%{time_starttransfer} ' -d {} -H "x-api-key: `
	w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL="+api.URL,
		"PATH="+w.asClaude("for i in $(seq 101); do "+curl+`$ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL && `+curl+dummyKey+`" `+api.URL+" || exit; done"))
	var said string
	for b.Loop() {
		w.sandcastle("run", "--prompt", "p", "--network-mode", "open").done()
		said += w.read("said")
	}
	ours, other := timesIn(b, said)
	report(b, median(ours), median(other))
	b.ReportMetric((median(ours)-median(other)).Seconds()*1000, "ms-added")
}

func BenchmarkDownloadThroughTheProxy(b *testing.B) {
	const megabytes = 500
	chunk := make([]byte, 1e6)
	w := newSerialWorld(b)
	files := serve(b, proxied, (*httptest.Server).StartTLS, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(megabytes*len(chunk)))
		for range megabytes {
			_, _ = w.Write(chunk)
		}
	}))
	curl, said := "curl -fsk -o /dev/null -w '%{time_total} ' "+files.URL, ""
	for b.Loop() {
		said += w.run(curl, allowing(files.address)...).done().Stdout + w.sh(curl)
	}
	ours, other := timesIn(b, said)
	report(b, median(ours), median(other))
	b.ReportMetric(megabytes/median(ours).Seconds(), "MB/s-ours")
	b.ReportMetric(megabytes/median(other).Seconds(), "MB/s-other")
}

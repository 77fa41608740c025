package e2e

import (
	"testing"
	"time"
)

// Every command pays for the packages' inits, and --help for little else.
func BenchmarkHelp(b *testing.B) {
	w := newSerialWorld(b)
	var spent []time.Duration
	for b.Loop() {
		help := w.command(w.program(), "--help")
		out, err := help.Output()
		must(b, err)
		contains(b, string(out), "Usage:")
		spent = append(spent, help.ProcessState.UserTime()+help.ProcessState.SystemTime())
	}
	b.ReportMetric(median(spent).Seconds()*1000, "ms-cpu")
}

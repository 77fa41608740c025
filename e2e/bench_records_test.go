package e2e

import (
	"bytes"
	"database/sql"
	"fmt"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver
)

// copyRuns makes the one run that there is into many.
func (w *world) copyRuns(total int) {
	db, err := sql.Open("sqlite", w.path(".git/sandcastle/state.db"))
	must(w.t, err)
	defer db.Close()
	_, err = db.Exec(fmt.Sprintf(`CREATE TEMP TABLE copies AS
			WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT runs.* FROM runs, n;
		UPDATE copies SET id = lower(hex(randomblob(6))), name = 'copy ' || rowid || '.';
		INSERT INTO runs SELECT * FROM copies`, total))
	must(w.t, err)
}

func newWorldOfTenThousandRuns(b *testing.B) *world {
	w := newSerialWorld(b)
	w.run("C f", merge...).merged(1)
	w.copyRuns(10_000)
	return w
}

func BenchmarkPsWithTenThousandRuns(b *testing.B) {
	w := newWorldOfTenThousandRuns(b)
	for name, args := range map[string][]string{"ps": {"ps"}, "ps-all": {"ps", "--all"}} {
		b.Run(name, func(b *testing.B) {
			var wall, cpu []time.Duration
			for b.Loop() {
				cmd := w.command(w.program(), args...)
				var out []byte
				var err error
				wall = append(wall, timed(func() { out, err = cmd.Output() }))
				must(b, err)
				cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
				equal(b, "the lines", bytes.Count(out, []byte("\n")), 1+10000*(len(args)-1))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(wall).Seconds()*1000, "ms")
			b.ReportMetric(median(cpu).Seconds()*1000, "ms-cpu")
		})
	}
}

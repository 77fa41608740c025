package e2e

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver
)

func BenchmarkPsWithTenThousandRuns(b *testing.B) {
	w := newSerialWorld(b)
	w.run("C f", merge...).merged(1)
	db, err := sql.Open("sqlite", w.path(".git/sandcastle/state.db"))
	must(b, err)
	_, err = db.Exec(`CREATE TEMP TABLE copies AS
			WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) SELECT runs.* FROM runs, n;
		UPDATE copies SET id = lower(hex(randomblob(6)));
		INSERT INTO runs SELECT * FROM copies`)
	must(b, err)
	must(b, db.Close())
	var open, all []time.Duration
	for b.Loop() {
		open = append(open, timed(func() { w.sandcastle("ps").done() }))
		all = append(all, timed(func() { equal(b, "the lines", strings.Count(w.sandcastle("ps", "--all").done().stdout, "\n"), 10001) }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(open).Seconds()*1000, "ms-ps")
	b.ReportMetric(median(all).Seconds()*1000, "ms-ps-all")
}

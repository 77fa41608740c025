package view

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// Sandboxes prints a table of sandboxes, without the columns that are empty.
func Sandboxes(out Output, entries []core.SandboxEntry, now time.Time) {
	if len(entries) == 0 {
		fmt.Fprintln(out, "There are no sandboxes. Make one with `sandcastle sandbox create`.")
		return
	}
	const widest = 120
	rows := [][]string{{"ID", "NAME", "SCOPE", "PROVIDER", "STATE", "AGE", "ENDS IN", "NOTE"}}
	used := make([]bool, len(rows[0]))
	for _, e := range entries {
		if !e.Recorded {
			e.Note = "not recorded here"
		}
		row := []string{e.ID, e.Name, e.Scope, e.Provider, string(e.State), between(e.CreatedAt, now), between(now, e.EndsAt), e.Note}
		for i, cell := range row {
			row[i], used[i] = strings.ReplaceAll(printable.Line(cell, widest), "\t", " "), used[i] || cell != ""
		}
		rows = append(rows, row)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		var cells []string
		for i, cell := range row {
			if used[i] {
				cells = append(cells, cmp.Or(cell, "-"))
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // Nobody is there to read it.
}

// between gives a span of time in its largest unit, or nothing if an end is not known.
func between(from, to time.Time) string {
	switch span := max(to.Sub(from), 0); {
	case from.IsZero() || to.IsZero():
		return ""
	case span < time.Minute:
		return fmt.Sprintf("%ds", span/time.Second)
	case span < 2*time.Hour:
		return fmt.Sprintf("%dm", span/time.Minute)
	case span < 48*time.Hour:
		return fmt.Sprintf("%dh", span/time.Hour)
	default:
		return fmt.Sprintf("%dd", span/(24*time.Hour))
	}
}

// Copied says what a copy left out, if anything.
func Copied(out Output, copied core.Copied) {
	for _, reason := range copied.Reasons {
		fmt.Fprintln(out, out.Paint(Yellow, "left out:"), printable.String(reason))
	}
	if more := copied.LeftOut - len(copied.Reasons); more > 0 {
		fmt.Fprintln(out, out.Paint(Yellow, "left out:"), more, "more")
	}
}

package view

import (
	"fmt"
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
	for _, e := range entries {
		if !e.Recorded {
			e.Note = "not recorded here"
		}
		row := []string{e.ID, e.Name, e.Scope, e.Provider, string(e.State), between(e.CreatedAt, now), between(now, e.EndsAt), e.Note}
		for i, text := range row {
			row[i] = cell(text, widest)
		}
		rows = append(rows, row)
	}
	printTable(out, rows)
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

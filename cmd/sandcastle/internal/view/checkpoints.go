package view

import (
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

// Checkpoints prints a table of checkpoints.
func Checkpoints(out Output, all []checkpoint.Checkpoint, now time.Time) {
	if len(all) == 0 {
		fmt.Fprintln(out, "There are no checkpoints. Make one with `sandcastle sandbox checkpoint create`.")
		return
	}
	const widest = 80
	rows := [][]string{{"ID", "AGE", "REASON", "LABEL", "SUMMARY"}}
	for _, c := range all {
		rows = append(rows, []string{cell(c.ID, widest), between(c.Time, now), cell(string(c.Reason), widest), cell(c.Label, widest), cell(c.Summary, widest)})
	}
	printTable(out, rows)
}

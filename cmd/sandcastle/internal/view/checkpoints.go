package view

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

// Checkpoints prints a table of checkpoints.
func Checkpoints(out Output, all []checkpoint.Checkpoint, now time.Time) {
	if len(all) == 0 {
		fmt.Fprintln(out, "There are no checkpoints. Make one with `sandcastle sandbox checkpoint create`.")
		return
	}
	const widest = 80
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tAGE\tREASON\tLABEL\tSUMMARY")
	for _, c := range all {
		cells := []string{c.ID, between(c.Time, now), string(c.Reason), c.Label, c.Summary}
		for i, cell := range cells {
			cells[i] = cmp.Or(strings.ReplaceAll(printable.Line(cell, widest), "\t", " "), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // Nobody is there to read it.
}

package view

import (
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// Cleanup says what was removed, and what was kept.
func Cleanup(out Output, done *core.Cleanup, dryRun bool) {
	verb, old := "Removed", map[core.LeftoverKind]int{}
	if dryRun {
		verb = "Would remove"
	}
	describe := func(left core.Leftover) string {
		text := fmt.Sprintf("the %s %s", left.Kind, left.Name)
		if left.RunID != "" && !strings.Contains(left.Name, left.RunID) {
			text += " of run " + left.RunID
		}
		return text
	}
	for _, left := range done.Removed {
		switch text := describe(left); {
		case left.Kind == core.LeftoverRecord || left.Kind == core.LeftoverReport:
			old[left.Kind]++
		case left.Commit == "":
			fmt.Fprintln(out, verb, printable.String(text))
		case left.Kind == core.LeftoverWorktree:
			fmt.Fprintf(out, "%s %s (its edits are in %.12s)\n", verb, printable.String(text), left.Commit)
		default:
			fmt.Fprintf(out, "%s %s (at %.12s)\n", verb, printable.String(text), left.Commit)
		}
	}
	if n := old[core.LeftoverRecord]; n > 0 {
		fmt.Fprintln(out, verb, "the records and logs of", count(n, "old run"))
	}
	if n := old[core.LeftoverReport]; n > 0 {
		fmt.Fprintln(out, verb, "the reports and logs of", count(n, "old work"))
	}
	if len(done.Removed) == 0 {
		fmt.Fprintln(out, "There is nothing to remove.")
	}
	for _, left := range done.Kept {
		fmt.Fprintln(out, out.Paint(Yellow, "Kept"), printable.String(describe(left)+": "+left.Reason))
	}
}

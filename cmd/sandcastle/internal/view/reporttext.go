package view

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/core/report"
)

const (
	// maxColumn keeps one long id from pushing every row apart.
	maxColumn      = 32
	checkLinesText = 5
)

var toneStyles = map[tone]Style{toneGood: Green, toneWary: Yellow, toneBad: Red, toneQuiet: Dim}

// ReportText writes a report for a terminal.
func ReportText(out Output, r *report.Report) {
	p := newReportPage(r)
	var tally []string
	for _, t := range p.Tally {
		tally = append(tally, out.Paint(toneStyles[t.Tone], t.Text))
	}
	fmt.Fprintf(out, "Work %s into %s: %s\n%s\n", p.ID, p.Into, strings.Join(tally, ", "), out.Paint(Dim, strings.Join(p.Facts, ", ")))
	writeNotes(out, "", p.Alerts)
	if len(p.Tasks) > 0 {
		fmt.Fprintln(out)
		writeTaskTable(out, p.Tasks)
	}
	if len(p.Notes) > 0 {
		fmt.Fprintln(out)
		writeNotes(out, "", p.Notes)
	}
}

func writeTaskTable(out Output, tasks []reportTask) {
	cells := func(t reportTask) []string { return []string{t.ID, t.Outcome, t.Size, t.Check, t.Took, t.Cost} }
	heads := []string{"TASK", "OUTCOME", "CHANGE", "CHECK", "TIME", "COST"}
	widths := make([]int, len(heads))
	for i, head := range heads {
		widths[i] = len(head)
		for _, t := range tasks {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cells(t)[i]), maxColumn))
		}
	}
	pad := func(row []string) []string {
		for i, cell := range row {
			row[i] = fmt.Sprintf("%-*s", widths[i], cmp.Or(cell, "-"))
		}
		return row
	}
	fmt.Fprintln(out, out.Paint(Dim, "  "+strings.Join(pad(heads), "  ")+"  TITLE"))
	for _, t := range tasks {
		row, flag := pad(cells(t)), " "
		if row[1] = out.Paint(toneStyles[t.Tone], row[1]); t.Risky {
			flag = out.Paint(Yellow, "!")
		}
		fmt.Fprintln(out, flag, strings.Join(row, "  ")+"  "+t.Title)
		writeNotes(out, "      ", t.notesWithOutput(checkLinesText))
	}
}

// writeNotes indents every line, so that no text can pass for a row of the table.
func writeNotes(out Output, indent string, notes []reportNote) {
	width := len("question")
	for _, note := range notes {
		width = max(width, len(note.Label))
	}
	for _, note := range notes {
		label := out.Paint(cmp.Or(toneStyles[note.Tone], Dim), fmt.Sprintf("%-*s", width, note.Label))
		fmt.Fprintln(out, indent+label+"  "+strings.ReplaceAll(note.Text, "\n", "\n"+indent+strings.Repeat(" ", width+2)))
	}
}

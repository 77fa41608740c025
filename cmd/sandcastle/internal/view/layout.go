package view

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// cell makes one short line of a text that may be anybody's.
func cell(text string, widest int) string {
	return strings.ReplaceAll(printable.Line(text, widest), "\t", " ")
}

// printTable takes the headings first, and leaves out the columns that are empty. It is
// several times as fast as a tabwriter, which shows with thousands of rows.
func printTable(out io.Writer, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows[1:] {
		for i, text := range row {
			if text != "" {
				widths[i] = max(widths[i], utf8.RuneCountInString(text), len(rows[0][i]))
			}
		}
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	for _, row := range rows {
		owed := 0
		for i, text := range row {
			if widths[i] > 0 {
				text = cmp.Or(text, "-")
				_, _ = buffered.WriteString(strings.Repeat(" ", owed))
				_, _ = buffered.WriteString(text)
				owed = widths[i] + 2 - utf8.RuneCountInString(text)
			}
		}
		_ = buffered.WriteByte('\n')
	}
	_ = buffered.Flush() // Nobody is there to read it.
}

// fact prints a label and its text, unless that is empty. Later lines are indented, so
// that none can pass for another fact.
func (o Output) fact(label, text string) { o.factAt("  ", label, text) }

func (o Output) factAt(indent, label, text string) {
	const labelWidth = 9
	if text = printable.String(strings.TrimSpace(text)); text != "" {
		text = strings.ReplaceAll(text, "\n", "\n"+indent+strings.Repeat(" ", labelWidth+1))
		fmt.Fprintf(o, "%s%s %s\n", indent, o.Paint(Dim, fmt.Sprintf("%-*s", labelWidth, label)), text)
	}
}

// headline is the first line of a summary.
func (o Output) headline(style Style, verdict, where string, facts []string) string {
	return fmt.Sprintf("%s %s %s\n", o.Paint(style, verdict), printable.String(where), o.aside(facts))
}

func (o Output) aside(facts []string) string { return o.Paint(Dim, "("+strings.Join(facts, ", ")+")") }

package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/report"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

const checkLinesMarkdown = 20

// ReportMarkdown writes a report as GitHub's Markdown. Text that could be markup is set as
// code, since no escape keeps a host from linking an address or notifying an @name.
func ReportMarkdown(out io.Writer, r *report.Report) {
	p := newReportPage(r)
	fmt.Fprintf(out, "# Work %s into %s\n\n**%s**\n\n%s\n", inline(p.ID), codeSpan(p.Into), p.tally(), strings.Join(p.Facts, ", "))
	writeNoteList(out, p.Alerts)
	if len(p.Tasks) > 0 {
		fmt.Fprint(out, "\n| Task | Title | Outcome | Change | Check | Time | Cost |\n| --- | --- | --- | --- | --- | --: | --: |\n")
	}
	// A bar ends a cell even in code, and parsers differ on how to escape one there.
	cell := func(text string) string { return inline(strings.ReplaceAll(text, "|", "¦")) }
	for _, t := range p.Tasks {
		outcome := cell(t.Outcome)
		if t.Risky {
			outcome += ", **risky**"
		}
		fmt.Fprintf(out, "| %s |\n", strings.Join([]string{cell(t.ID), cell(t.Title), outcome, t.Size, t.Check, t.Took, t.Cost}, " | "))
	}
	writeNoteList(out, p.Notes)
	for _, t := range p.Tasks {
		if notes := t.notesWithOutput(checkLinesMarkdown); len(notes) > 0 {
			fmt.Fprintf(out, "\n## %s: %s\n", inline(t.ID), inline(t.Outcome))
			writeNoteList(out, notes)
		}
	}
}

func writeNoteList(out io.Writer, notes []reportNote) {
	if len(notes) > 0 {
		fmt.Fprintln(out)
	}
	for _, note := range notes {
		text := " " + inline(note.Text)
		switch {
		case strings.Contains(note.Text, "\n"):
			fence := backticks(note.Text, 3)
			text = strings.ReplaceAll("\n"+fence+"\n"+note.Text+"\n"+fence, "\n", "\n  ")
		case note.Link:
			text = " <" + note.Text + ">"
		case note.Code:
			text = " " + codeSpan(note.Text)
		}
		fmt.Fprintf(out, "- **%s:**%s\n", inline(note.Label), text)
	}
}

// prose is words and punctuation that mean nothing to Markdown. A stop or a colon must end
// a word, or it could be part of an address or an emoji's name.
var prose = lazy.Regexp(`^(?:[\pL\pN ,;'"()/?%+=-]|[.:!](?: |$))*$`)

func inline(text string) string {
	if prose().MatchString(text) {
		return text
	}
	return codeSpan(text)
}

func codeSpan(text string) string {
	fence := backticks(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// backticks is a run of them that is longer than any in text.
func backticks(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

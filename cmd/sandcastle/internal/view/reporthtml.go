package view

import (
	_ "embed" // For the page and its style.
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/report"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

var (
	//go:embed report.html
	reportTemplate string
	//go:embed report.css
	reportStyle template.CSS
)

const filesInView = 20

type htmlReport struct {
	reportPage
	Style    template.CSS
	Headline string
	Timeline timeline
	Cards    []htmlTask
}

type htmlTask struct {
	reportTask
	// Files are in view, Folded ones a click away, and MoreFiles only counted.
	Files, Folded []htmlFile
	MoreFiles     int
}

type htmlFile struct {
	diff.File
	Name string
	// Open is set for a file that a risk names.
	Open   bool
	Blocks []diffBlock
}

// diffBlock is a run of lines of one kind. An element for each line would take a browser far longer.
type diffBlock struct{ Class, Text string }

// ReportStyle is the style sheet of [ReportHTML], for pages that share its look.
func ReportStyle() string { return string(reportStyle) }

// ReportHTML writes a report as one page, which has no script and loads nothing.
func ReportHTML(out io.Writer, r *report.Report) error {
	page, err := template.New("report").Parse(reportTemplate)
	if err != nil {
		return err
	}
	p := newReportPage(r)
	data := htmlReport{reportPage: p, Style: reportStyle, Headline: p.tally(), Timeline: newTimeline(p.Tasks)}
	for _, t := range p.Tasks {
		data.Cards = append(data.Cards, newHTMLTask(t))
	}
	return page.Execute(out, data)
}

func newHTMLTask(t reportTask) htmlTask {
	card, task := htmlTask{reportTask: t}, t.source
	card.Notes = slices.Clone(t.Notes)
	addNote(&card.Notes, reportNote{Label: "source", Text: task.URL, Link: true})
	if task.Commit != "" {
		addNote(&card.Notes, reportNote{Label: "commit", Text: fmt.Sprintf("%.10s", task.Commit), Code: true})
	} else if task.Tip != "" {
		addNote(&card.Notes, reportNote{Label: "branch", Text: task.Branch, Code: true})
	}
	if task.Check != nil {
		addNote(&card.Notes, reportNote{Label: "check", Text: task.Check.Command, Code: true})
	}
	if task.Change == nil {
		return card
	}
	card.MoreFiles = task.Change.FileCount - len(task.Change.Files)
	for _, file := range task.Change.Files {
		f := htmlFile{File: file, Name: printable.String(fileName(file)), Open: isAtRisk(file.Path, task.Risks), Blocks: diffBlocks(printable.String(file.Diff))}
		if f.Open || len(card.Files) < filesInView {
			card.Files = append(card.Files, f)
		} else {
			card.Folded = append(card.Folded, f)
		}
	}
	return card
}

// isAtRisk leaves out lock files, which are long and which nobody reads.
func isAtRisk(path string, risks []diff.Risk) bool {
	return slices.ContainsFunc(risks, func(risk diff.Risk) bool {
		return risk.Kind != diff.RiskLockFileChanged && slices.ContainsFunc(risk.Details, func(detail string) bool {
			return detail == path || strings.HasPrefix(detail, path+": ")
		})
	})
}

var diffClasses = map[byte]string{'+': "added", '-': "deleted", '@': "hunk"}

func diffBlocks(diff string) (blocks []diffBlock) {
	start, end := 0, 0
	for line := range strings.Lines(diff) {
		if class := diffClasses[line[0]]; len(blocks) == 0 || blocks[len(blocks)-1].Class != class {
			blocks, start = append(blocks, diffBlock{Class: class}), end
		}
		end += len(line)
		blocks[len(blocks)-1].Text = diff[start:end]
	}
	return blocks
}

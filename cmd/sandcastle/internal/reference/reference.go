// Package reference makes the pages of docs/reference from the commands, the plugins and the source.
// Its test writes them for `make generate`, and the command does not link it.
package reference

import (
	"fmt"
	"strings"
)

// page is Markdown.
type page struct{ strings.Builder }

func newPage(title, introduction string) *page {
	p := &page{}
	fmt.Fprintf(p, "<!-- `make generate` writes this page, from cmd/sandcastle/internal/reference. -->\n\n# %s\n", title)
	p.paragraph(introduction)
	return p
}

func (p *page) paragraph(text string) { fmt.Fprintf(p, "\n%s\n", text) }

func (p *page) block(language, text string) { p.paragraph("```" + language + "\n" + text + "\n```") }

// table writes nothing if there are no rows.
func (p *page) table(rows [][]string, headings ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(p, "\n| %s |\n|%s\n", strings.Join(headings, " | "), strings.Repeat(" --- |", len(headings)))
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		p.WriteString("|\n")
	}
}

func code(names ...string) string {
	if len(names) == 0 {
		return ""
	}
	return "`" + strings.Join(names, "`, `") + "`"
}

var markup = strings.NewReplacer("<", `\<`, "*", `\*`, "~", `\~`, "[", `\[`)

// prose keeps a help text from being read as markup, but for what it has in backticks.
func prose(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

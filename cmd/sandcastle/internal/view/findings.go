package view

import (
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

var marks = map[core.Health]struct {
	style Style
	text  string
}{
	core.HealthOK:          {Green, "ok  "},
	core.HealthUnavailable: {Dim, "--  "},
	core.HealthProblem:     {Red, "FAIL"},
}

// Findings lists what the doctor found.
func Findings(out Output, findings []core.Finding) {
	const indent = "\n       "
	problems := 0
	for _, f := range findings {
		mark, title := marks[f.Health], strings.TrimSpace(string(f.Topic)+" "+f.Name)
		if f.InUse {
			title += " (in use)"
		}
		if len(f.Facts) > 0 {
			title += ": " + strings.Join(f.Facts, indent)
		}
		fmt.Fprint(out, out.Paint(mark.style, mark.text), " ", printable.String(title))
		for _, problem := range f.Problems {
			fmt.Fprint(out, indent, out.Paint(Yellow, printable.String(strings.ReplaceAll(problem, "\n", indent))))
		}
		if fmt.Fprintln(out); f.Health == core.HealthProblem {
			problems++
		}
	}
	if problems == 0 {
		fmt.Fprintln(out, "\nNothing stands in the way of a run.")
	} else {
		fmt.Fprintf(out, "\n%s to mend before a run.\n", count(problems, "problem"))
	}
}

package view

import (
	"fmt"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// Validation lists findings as a compiler would, for editors to read too.
func Validation(out Output, found pipeline.Findings) {
	for _, f := range found {
		kind := out.Paint(Red, "error:")
		if f.Warning {
			kind = out.Paint(Yellow, "warning:")
		}
		fmt.Fprintln(out, printable.String(f.Place())+":", kind, indented(f.Message))
	}
	if problems, _ := found.Split(); len(problems) > 0 {
		fmt.Fprintf(out, "%s to mend.\n", count(len(problems), "problem"))
	} else {
		fmt.Fprintln(out, "No problems were found.")
	}
}

package view

import (
	"fmt"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// Error says why a command failed.
func Error(out Output, err error) {
	fmt.Fprintln(out, out.Paint(Red, "error:"), printable.String(err.Error()))
}

// Warnings says what may not be as the user meant.
func Warnings(out Output, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(out, out.Paint(Yellow, "warning:"), printable.String(warning))
	}
}

// Notice says what a person should know.
func Notice(out Output, text string) {
	fmt.Fprintln(out, out.Paint(Dim, "note:"), printable.String(text))
}

package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

var solveDoings = map[core.SolveStepKind]string{
	core.SolveCoder: "the coder writes a script", core.SolveInstall: "installing its requirements",
	core.SolveRun: "running it", core.SolveCritic: "the critic reads the error",
}

// SolveStepStart says what is under way.
func SolveStepStart(out Output, step core.SolveStep) {
	fmt.Fprintln(out, out.Paint(Dim, fmt.Sprintf("try %d: %s", step.Try, solveDoings[step.Kind])))
}

// SolveStep says in a line or two what came of a step.
func SolveStep(out Output, step core.SolveStep) {
	say := func(style Style, text string) {
		if text = printable.Line(strings.Join(strings.Fields(text), " "), 300); text != "" {
			fmt.Fprintln(out, "  "+out.Paint(style, text))
		}
	}
	switch stderr := strings.TrimSpace(step.Stderr); {
	case step.Failure != "":
		say(Yellow, step.Error)
		say(Yellow, stderr[strings.LastIndexByte(stderr, '\n')+1:])
	case step.Error != "":
	case step.Cached:
		say(Dim, strings.Join(step.Requirements, ", ")+" (cached)")
	case step.Kind == core.SolveInstall:
		say(Dim, strings.Join(step.Requirements, ", "))
	default:
		say(Cyan, step.Advice)
	}
}

// SolveOutput prints what a script printed: as it is, unless a terminal would obey it.
func SolveOutput(out Output, text string) {
	if out.Live {
		text = printable.String(text)
	}
	_, _ = io.WriteString(out, text)
}

// Unsolved says how the last try failed.
func Unsolved(out Output, result *core.SolveResult) {
	tries := "1 try"
	if result.RetriesUsed > 0 {
		tries = fmt.Sprintf("%d tries", result.RetriesUsed+1)
	}
	fmt.Fprintln(out, out.Paint(Red, "Not solved in "+tries+":"), printable.String(result.Error))
	fmt.Fprintln(out, "Allow more with --max-retries, or see each script with --json.")
}

package view

import (
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// SummarizePipeline says how a pipeline ended, and where the commits of each run are.
func SummarizePipeline(out Output, status core.Status, all []pipeline.Run, took time.Duration) {
	var runs []pipeline.Run
	var usage event.Usage
	style, verdict := verdictOf(&core.Result{Status: status})
	width := 0
	for _, run := range all {
		if run.Eventful() {
			runs, usage = append(runs, run), usage.Plus(run.Usage())
			width = max(width, len([]rune(printable.Line(run.Label, maxLabel))))
		}
		if run.Outstanding && status == core.StatusCompleted {
			style, verdict = Yellow, "Done, but not all is merged."
		}
	}
	facts := append([]string{count(len(runs), "run"), roughly(took)}, spending(usage)...)
	fmt.Fprintln(out, out.Paint(style, verdict), out.aside(facts))
	for _, run := range runs {
		style, verdict := verdictOf(run.Result)
		where := whereabouts(run.Result)
		if run.MergedInto != "" {
			where = count(len(run.Commits), "commit") + ", since merged into " + run.MergedInto + "."
		}
		fmt.Fprintf(out, "  %-*s  %s %s\n", width, printable.Line(run.Label, maxLabel), out.Paint(style, verdict), printable.String(where))
		detail(out, run)
	}
	listPipelineHosts(out, all)
}

// detail adds what a person needs to take up a run's work.
func detail(out Output, run pipeline.Run) {
	row := func(label, text string) { out.factAt("    ", label, printable.Line(text, maxPrinted)) }
	row("error", run.Error)
	if run.MergedInto == "" {
		row("why", run.MergeReason)
	}
	if files.Exists(run.PreservedWorktreePath) {
		row("worktree", run.PreservedWorktreePath)
	}
	for _, ref := range run.SavedRefs {
		row("saved", ref)
	}
	if run.Error != "" || run.Outstanding {
		row("log", run.LogFilePath)
	}
	if run.Outstanding {
		flags := MergeFlags{Into: run.Into(), Check: run.CheckCommand}
		if run.Profile != "" {
			flags.Always = []string{"--profile", run.Profile}
		}
		row("next", mergeStep(run.Result, flags))
	}
}

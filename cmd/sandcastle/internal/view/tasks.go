package view

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const noTasks = "There are no tasks. `sandcastle tasks --help` says where they come from."

var taskStyles = map[core.TaskState]Style{
	core.TaskReady: Green, core.TaskWaiting: Yellow, core.TaskStuck: Red, core.TaskDone: Dim,
}

// Tasks lists a backlog.
func Tasks(streams Streams, tasks []core.Task) {
	if len(tasks) == 0 {
		fmt.Fprintln(streams.Err, noTasks)
	}
	out, width := streams.Out, 0
	for _, task := range tasks {
		width = max(width, min(utf8.RuneCountInString(task.ID), maxColumn))
	}
	indent := "\n" + strings.Repeat(" ", len("waiting  ")+width+len("  "))
	for _, task := range tasks {
		state := out.Paint(taskStyles[task.State], fmt.Sprintf("%-7s", task.State))
		fmt.Fprintf(out, "%s  %-*s  %s", state, width, printable.String(task.ID), printable.Line(task.Title, maxTitle))
		if task.Reason != "" {
			fmt.Fprint(out, indent, out.Paint(Dim, strings.ReplaceAll(printable.String(task.Reason), "\n", indent)))
		}
		fmt.Fprintln(out)
	}
}

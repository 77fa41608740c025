package view

import (
	"fmt"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// WorkBoard shows the work on a backlog: a row for each run, and a line for each task's end.
// Show, Begin, Update and Retire are for one goroutine at a time.
type WorkBoard struct {
	*Board
	runs    map[string]pipeline.Watcher
	retired bool
	// warned has the work's own warnings, which each of its runs would repeat.
	warned []string

	progress sync.Mutex
	soFar    core.WorkResult
	position map[string]int
}

// NewWorkBoard starts a view on out, which must be closed.
func NewWorkBoard(out Output) *WorkBoard {
	return &WorkBoard{Board: NewBoard(out, out), runs: map[string]pipeline.Watcher{}, position: map[string]int{}}
}

// Show shows an event of one of the runs, or a warning of the work's own.
func (w *WorkBoard) Show(e event.Event) {
	if w.retired {
		return
	}
	if e.Kind == event.KindStart {
		w.runs[e.RunID] = w.Watch(e.Start.Name)
	}
	switch row := w.runs[e.RunID]; {
	case row != nil && e.Kind == event.KindEnd:
		row.Rest()
		delete(w.runs, e.RunID)
	case e.Kind == event.KindWarning && slices.Contains(w.warned, e.Text):
	case row != nil:
		row.Show(e)
	case e.Kind == event.KindWarning:
		w.warned = append(w.warned, e.Text)
		w.Warn(e.Text)
	}
}

// Begin says what there is to do.
func (w *WorkBoard) Begin(work core.WorkResult) {
	open := 0
	w.progress.Lock()
	w.soFar = work
	for i, task := range work.Tasks {
		if w.position[task.ID] = i; !task.Done() {
			open++
		}
	}
	w.progress.Unlock()
	if open > 0 {
		w.Print(fmt.Sprintf("Working on %s, %d at a time, for %s.", count(open, "task"), min(open, work.Jobs), work.Into))
	}
}

// Update takes a task's result, and prints it if the task has come to an end.
func (w *WorkBoard) Update(task core.TaskResult) {
	w.progress.Lock()
	known := &w.soFar.Tasks[w.position[task.ID]]
	changed := known.Outcome != task.Outcome
	*known = task
	w.progress.Unlock()
	if changed && !w.retired && task.Outcome != core.OutcomeRunning {
		w.say(w.out, fmt.Sprintf("%s %s  %s", w.out.Paint(outcomeStyle(task), string(task.Outcome)+":"), printable.Line(task.ID, maxLabel), printable.Line(task.Title, maxTitle)))
	}
}

// SoFar is the result as it stands.
func (w *WorkBoard) SoFar() core.WorkResult {
	w.progress.Lock()
	defer w.progress.Unlock()
	work := w.soFar
	work.Tasks = append([]core.TaskResult{}, work.Tasks...)
	return work
}

// Retire ends the view while the work goes on.
func (w *WorkBoard) Retire() {
	w.retired = true
	w.Close()
}

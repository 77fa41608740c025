package core

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/destination"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/worklog"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// ledger is a work's result as it grows, which it also writes down and tells the caller.
type ledger struct {
	options WorkOptions
	began   time.Time

	mu       sync.Mutex
	result   *WorkResult
	position map[string]int
	// record and log are nil until the preflight has passed.
	record *worklog.Writer[workEntry]
	log    *os.File
	broken bool
}

func newLedger(o WorkOptions) *ledger {
	now := time.Now()
	return &ledger{options: o, began: now, position: map[string]int{}, result: &WorkResult{
		Status: StatusRunning, Into: o.Run.Into, Jobs: o.Jobs, Retry: o.Retry, Flags: o.Flags, StartedAt: now, Tasks: []TaskResult{},
	}}
}

func (l *ledger) plan(d destination.Destination, tasks []*assignment) {
	l.result.Into, l.result.Base = d.Start()
	for i, t := range tasks {
		l.position[t.ID], l.result.Tasks = i, append(l.result.Tasks, t.result)
	}
}

// open starts the record and the log.
func (l *ledger) open(p project.Project) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	logs, err := p.Reserve(project.Logs)
	if err != nil {
		return err
	}
	result := l.result
	id := newID()
	if l.log, err = os.OpenFile(filepath.Join(logs, id+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	result.WorkID, result.LogFilePath = id, l.log.Name()
	entries := []workEntry{l.heading()}
	for i := range result.Tasks {
		entries = append(entries, workEntry{Task: &result.Tasks[i]})
	}
	if l.record, err = worklog.Create(p.Repo, id, l.began, entries...); err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		l.line(l.log, "warning: "+warning)
	}
	l.say(fmt.Sprintf("work %s begins, into %s", id, result.Into))
	if l.options.OnStart != nil {
		started := *result
		started.Tasks = slices.Clone(started.Tasks)
		l.options.OnStart(started)
	}
	return nil
}

func (l *ledger) heading() workEntry {
	work := *l.result
	work.Tasks = nil
	return workEntry{Work: &work, Flags: work.Flags}
}

func (l *ledger) put(task TaskResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	task.RunIDs, task.Warnings = slices.Clone(task.RunIDs), slices.Clone(task.Warnings)
	known := &l.result.Tasks[l.position[task.ID]]
	if known.Outcome != task.Outcome || known.Reason != task.Reason {
		l.say(task.summary())
	}
	*known = task
	l.write(workEntry{Task: &task})
	if l.options.OnTask != nil {
		l.options.OnTask(task)
	}
}

// write goes on after a failure: git has what matters, and a full disk may empty.
func (l *ledger) write(entry workEntry) {
	if err := l.record.Add(entry); err != nil && !l.broken {
		l.broken = true
		l.caution(fmt.Sprintf("the record for `sandcastle report` is not complete: %v", err))
	}
}

func (l *ledger) show(e event.Event) {
	if l.options.Run.OnEvent != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.options.Run.OnEvent(e)
	}
}

func (l *ledger) warn(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.caution(text)
}

func (l *ledger) hasWarned(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.result.Warnings, text)
}

func (l *ledger) caution(text string) {
	if slices.Contains(l.result.Warnings, text) {
		return
	}
	l.result.Warnings = append(l.result.Warnings, text)
	l.say("warning: " + text)
	if l.options.Run.OnEvent != nil {
		l.options.Run.OnEvent(event.Event{Time: time.Now(), Kind: event.KindWarning, Text: text})
	}
}

func (l *ledger) say(text string) {
	if l.log != nil {
		l.line(l.log, text)
	}
	if l.options.Run.Log != nil {
		l.line(l.options.Run.Log, text)
	}
}

func (l *ledger) line(to io.Writer, text string) {
	_, _ = fmt.Fprintln(to, time.Now().Format(time.TimeOnly), printable.Line(text, 2000)) // The record has it too.
}

// conclude completes the result, and the record.
func (l *ledger) conclude(ending Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	result := l.result
	result.Status, result.Limit, result.Error, result.EndedAt = ending.Status, ending.Limit, ending.Error, time.Now()
	if l.record != nil {
		l.write(l.heading())
		l.say(result.headline())
	}
}

// close lets go of the files, once there can be no more warnings.
func (l *ledger) close() {
	if l.record != nil {
		if err := errors.Join(l.record.Add(l.heading()), l.record.Close()); err != nil && !l.broken {
			l.warn(fmt.Sprintf("the end of the work could not be recorded: %v", err))
		}
	}
	if l.log != nil {
		_ = l.log.Close() // Each line has been written.
	}
}

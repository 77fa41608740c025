package core

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/journal"
)

// Span is the time that a run spent in one phase.
type Span struct {
	RunID     string      `json:"runId"`
	Phase     event.Phase `json:"phase"`
	StartedAt time.Time   `json:"startedAt"`
	// EndedAt is now for a phase that goes on, and the run's last step if its process died.
	EndedAt time.Time `json:"endedAt"`
}

// retrace reads the logs of the task's runs. They also have the hosts of a task that has
// not ended, which its result still lacks.
func (t *TaskReport) retrace(repo *git.Repo) {
	if t.EndedAt.IsZero() {
		t.Hosts = nil
	}
	for _, id := range t.RunIDs {
		if err := t.retraceRun(repo, id); err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Warnings = append(t.Warnings, fmt.Sprintf("the log of the run %s could not be read: %v", id, err))
		}
	}
	slices.SortStableFunc(t.Spans, func(a, b Span) int { return a.StartedAt.Compare(b.StartedAt) })
	if n := len(t.Spans); n > 0 && t.Outcome == OutcomeRunning {
		t.Spans[n-1].EndedAt = time.Now()
	}
}

func (t *TaskReport) retraceRun(repo *git.Repo, id string) error {
	events, err := journal.Read(journal.Path(repo, id), 0)
	if err != nil {
		return err
	}
	defer events.Close()
	events.Brief = true
	var current *Span
	for {
		e, err := events.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if current != nil {
			current.EndedAt = e.Time
		}
		if e.Host != nil && t.EndedAt.IsZero() {
			t.Hosts, _ = tally(t.Hosts, *e.Host)
		}
		if e.Kind == event.KindPhase && (current == nil || e.Phase != current.Phase) {
			t.Spans = append(t.Spans, Span{RunID: id, Phase: e.Phase, StartedAt: e.Time, EndedAt: e.Time})
			current = &t.Spans[len(t.Spans)-1]
		}
	}
}

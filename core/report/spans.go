package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/hostlist"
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

// retrace reads the logs of the task's runs. They also have the end and the hosts of an
// attempt whose record lacks them.
func (t *Task) retrace(repo *git.Repo) {
	slices.SortStableFunc(t.Attempts, func(a, b Attempt) int { return a.StartedAt.Compare(b.StartedAt) })
	for i := range t.Attempts {
		attempt, first := &t.Attempts[i], len(t.Spans)
		for _, id := range attempt.RunIDs {
			if err := t.retraceRun(repo, id, attempt.EndedAt.IsZero()); err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Warnings = append(t.Warnings, fmt.Sprintf("the log of the run %s could not be read: %v", id, err))
			}
		}
		spans := t.Spans[first:]
		slices.SortStableFunc(spans, func(a, b Span) int { return a.StartedAt.Compare(b.StartedAt) })
		switch n := len(spans); {
		case !attempt.EndedAt.IsZero():
		case n == 0:
			attempt.EndedAt = attempt.StartedAt
		case t.Outcome == core.OutcomeRunning && i == len(t.Attempts)-1:
			spans[n-1].EndedAt = time.Now()
			fallthrough
		default:
			attempt.EndedAt = spans[n-1].EndedAt
		}
	}
}

func (t *Task) retraceRun(repo *git.Repo, id string, withHosts bool) error {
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
		if e.Host != nil && withHosts {
			t.Hosts, _ = hostlist.Count(t.Hosts, *e.Host)
		}
		if e.Kind == event.KindPhase && (current == nil || e.Phase != current.Phase) {
			t.Spans = append(t.Spans, Span{RunID: id, Phase: e.Phase, StartedAt: e.Time, EndedAt: e.Time})
			current = &t.Spans[len(t.Spans)-1]
		}
	}
}

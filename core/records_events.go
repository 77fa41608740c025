package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/journal"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// lookInterval is how soon one process notices what another has done to a run.
const lookInterval = 50 * time.Millisecond

// EventOptions say which of a run's events are meant. The zero value is all there are by now.
type EventOptions struct {
	// Offset is that of the last event that has been seen.
	Offset int64
	// Follow waits for more, until the run has ended or its process has died.
	Follow bool
}

// LoggedEvent is an event with the offset from which the later ones can be read.
type LoggedEvent struct {
	event.Event
	Offset int64 `json:"offset"`
}

// Events returns a run's events in order. An error is the last item. A run that has been
// resumed has a start and an end for each time. Where the log is damaged, a warning stands
// for the events that are missing.
func (rs *Records) Events(ctx context.Context, id string, options EventOptions) iter.Seq2[LoggedEvent, error] {
	return func(yield func(LoggedEvent, error) bool) {
		if err := rs.readEvents(ctx, id, options, func(e LoggedEvent) bool { return yield(e, nil) }); err != nil {
			yield(LoggedEvent{}, err)
		}
	}
}

func (rs *Records) readEvents(ctx context.Context, id string, options EventOptions, yield func(LoggedEvent) bool) error {
	run, err := rs.find(id)
	if err != nil {
		return err
	}
	reader, err := journal.Read(journal.Path(rs.project.Repo, run.ID), options.Offset)
	if files.Absent(err) {
		return fmt.Errorf("the events of run %s have been deleted: %w", run.ID, err)
	} else if err != nil {
		return err
	}
	defer reader.Close()
	for more := options.Follow; ctx.Err() == nil; {
		switch e, err := reader.Next(); {
		case err == nil:
			e.RunID = run.ID // A gap's warning has none.
			if !yield(LoggedEvent{Event: e, Offset: reader.Offset()}) {
				return nil
			}
		case !errors.Is(err, io.EOF):
			return err
		case !more:
			return nil
		default:
			// Once it has gone there is one more round, for its last words.
			if more = rs.alive(run.ID); more {
				time.Sleep(lookInterval)
			}
		}
	}
	return context.Cause(ctx)
}

package server

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"
)

var errEnding = errorf(http.StatusServiceUnavailable, "the server is shutting down")

// queue bounds the work that clients ask for. What waits in it is a request that has had no
// answer yet, so nothing that was accepted is lost with the server.
type queue struct {
	// turns has an element for each job that goes on, and places also for each that waits.
	turns, places chan struct{}
	closed        chan struct{}
	// work is the context of all jobs.
	work context.Context
	stop context.CancelCauseFunc
}

func newQueue(jobs, maxQueued int) *queue {
	q := &queue{turns: make(chan struct{}, jobs), places: make(chan struct{}, jobs+maxQueued), closed: make(chan struct{})}
	q.work, q.stop = context.WithCancelCause(context.Background())
	return q
}

// enter waits for a turn, for as long as ctx lasts. The job must heed q.work, and call leave.
func (q *queue) enter(ctx context.Context) (leave func(), err error) {
	select {
	case q.places <- struct{}{}:
	default:
		return nil, errorf(http.StatusTooManyRequests, "the server is busy with %d jobs, and %d wait: try again later, or raise --jobs or --max-queued", cap(q.turns), cap(q.places)-cap(q.turns))
	}
	select {
	case q.turns <- struct{}{}:
		leave = sync.OnceFunc(func() { <-q.places; <-q.turns })
		select {
		case <-q.closed:
			leave()
			return nil, errEnding
		default:
			return leave, nil
		}
	case <-q.closed:
		err = errEnding
	case <-ctx.Done():
		err = errors.Join(errors.New("the client has gone"), context.Cause(ctx))
	}
	<-q.places
	return nil, err
}

// drain returns when there is no job, and stops those that outlast its patience.
func (q *queue) drain(patience time.Duration) {
	close(q.closed)
	defer time.AfterFunc(patience, func() { q.stop(errEnding) }).Stop()
	for range cap(q.turns) {
		q.turns <- struct{}{}
	}
}

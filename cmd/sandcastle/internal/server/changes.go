package server

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
)

const (
	watchedRuns   = 200
	watchInterval = 200 * time.Millisecond
)

// lookout has one look at the records serve all who follow the list. It must look, since
// the runs may be any process's.
type lookout struct {
	mu   sync.Mutex
	at   time.Time
	runs []core.RunRecord
}

// look returns the newest runs and the open ones, the newest first.
func (l *lookout) look(ctx context.Context, records *core.Records) ([]core.RunRecord, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.at) < watchInterval/2 {
		return l.runs, nil
	}
	runs, err := records.List(ctx, core.RunFilter{All: true, Limit: watchedRuns})
	if err == nil && len(runs) == watchedRuns {
		var older []core.RunRecord
		older, err = records.List(ctx, core.RunFilter{Before: runs[len(runs)-1].RunID})
		runs = append(runs, older...)
	}
	if err == nil {
		l.at, l.runs = time.Now(), runs
	}
	return runs, err
}

// watcher is one client of the list.
type watcher struct {
	*Server
	events *stream
	// told is what it last heard of the runs that are watched.
	told map[string]core.RunRecord
}

func (s *Server) followRuns(w http.ResponseWriter, r *http.Request) error {
	client := &watcher{Server: s, events: openStream(w)}
	client.events.close(client.watch(r.Context()))
	return nil
}

func (c *watcher) watch(ctx context.Context) error {
	err := c.catchUp(ctx)
	if err == nil {
		err = send(c.events, "ready", "", struct{}{})
	}
	for tick := time.Tick(watchInterval); err == nil; {
		select {
		case <-tick:
			err = c.catchUp(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if c.streams.Err() != nil {
		return errEnding
	}
	return err
}

func (c *watcher) catchUp(ctx context.Context) error {
	runs, err := c.lookout.look(ctx, c.Records)
	if err != nil {
		return err
	}
	before := c.told
	c.told = make(map[string]core.RunRecord, len(runs))
	for _, run := range slices.Backward(runs) {
		if c.told[run.RunID] = run; !reflect.DeepEqual(run, before[run.RunID]) {
			if err := send(c.events, "run", "", run); err != nil {
				return err
			}
		}
		delete(before, run.RunID)
	}
	// An old run leaves the watched ones by ending, which is news.
	for id, last := range before {
		run, err := c.Records.Get(ctx, id)
		if err == nil && !reflect.DeepEqual(run.RunRecord, last) {
			err = send(c.events, "run", "", run.RunRecord)
		}
		if err != nil && !errors.Is(err, core.ErrNoRun) {
			return err
		}
	}
	return nil
}

package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

// job is work that outlives its request. It calls began, once or more, with the id of its record.
type job func(ctx context.Context, began func(id string)) error

// launch returns once the job has begun or has been refused. Under an idempotency key it may
// return the id of one that began earlier.
func launch[R any](s *Server, r *http.Request, request R, do job) (id string, err error) {
	start := func() (string, error) { return s.start(r.Context(), do) }
	if _, keyed := r.Header[keyHeader]; !keyed {
		return start()
	}
	body, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	return s.keys.once(r.Context(), r.Header.Get(keyHeader), r.URL.Path+"\x00"+string(body), start)
}

// start heeds ctx only while the job waits for its turn.
func (s *Server) start(ctx context.Context, do job) (string, error) {
	leave, err := s.queue.enter(ctx)
	if err != nil {
		return "", err
	}
	var id string
	var first sync.Once
	decided := make(chan struct{})
	go func() {
		defer leave()
		ended := do(s.queue.work, func(begun string) {
			first.Do(func() { id = begun; close(decided) })
		})
		first.Do(func() { err = ended; leave(); close(decided) })
		if id != "" && ended != nil {
			s.Notify(fmt.Sprintf("%s: %v", id, ended))
		}
	}()
	<-decided
	return id, err
}

// launchRun is launch for a job that is a run, with the answer.
func launchRun[R any](s *Server, w http.ResponseWriter, r *http.Request, request R, run func(context.Context, func(event.Event)) (*core.Result, error)) error {
	id, err := launch(s, r, request, func(ctx context.Context, began func(string)) error {
		_, err := run(ctx, func(e event.Event) { began(e.RunID) })
		return err
	})
	if err != nil {
		return err
	}
	details, err := s.Records.Get(r.Context(), id)
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/v1/runs/"+id)
	return writeJSON(w, http.StatusAccepted, details)
}

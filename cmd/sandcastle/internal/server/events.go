package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strconv"

	"github.com/sandcastle-go/sandcastle/core"
)

// followRun reads the run's log for each client, so that no run ever waits for one, and
// nothing piles up for one that is slow.
func (s *Server) followRun(w http.ResponseWriter, r *http.Request) error {
	ctx, id := r.Context(), r.PathValue("id")
	options, err := eventOptions(r)
	if err != nil {
		return err
	}
	// A wrong id or offset shows at once, while a status can still say so.
	for _, err = range s.Records.Events(ctx, id, core.EventOptions{Offset: options.Offset}) {
		break
	}
	if errors.Is(err, fs.ErrNotExist) {
		return &statusError{err, http.StatusNotFound}
	} else if err != nil {
		return err
	}
	events := openStream(w)
	events.close(s.relay(ctx, events, id, options))
	return nil
}

func eventOptions(r *http.Request) (options core.EventOptions, err error) {
	last := cmp.Or(r.Header.Get("Last-Event-ID"), "0")
	if options.Offset, err = strconv.ParseInt(last, 10, 64); err != nil || options.Offset < 0 {
		return options, malformed("Last-Event-ID is %.40q: give the id of one of this run's events", last)
	}
	options.Follow, err = boolParameter(r, "follow", true)
	return options, err
}

func (s *Server) relay(ctx context.Context, events *stream, id string, options core.EventOptions) error {
	pass := func(ctx context.Context) error {
		for e, err := range s.Records.Events(ctx, id, options) {
			if err == nil {
				err = send(events, "", strconv.FormatInt(e.Offset, 10), e)
			}
			if err != nil {
				return err
			}
			options.Offset = e.Offset
		}
		return nil
	}
	err := pass(ctx)
	cut := err != nil && s.streams.Err() != nil
	if cut { // The last words of a run that the server has just stopped may not have been read.
		ctx, options.Follow = context.WithoutCancel(ctx), false
		err = pass(ctx)
	}
	if err != nil {
		return err
	}
	run, err := s.Records.Get(ctx, id)
	switch {
	case err != nil:
		return err
	case cut && run.Status == core.StatusRunning:
		return errEnding
	}
	return send(events, "done", "", run.RunRecord)
}

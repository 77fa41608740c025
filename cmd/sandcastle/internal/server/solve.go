package server

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core"
)

type solveRequest struct {
	Prompt  string `json:"prompt"`
	Profile string `json:"profile"`
}

// solve lasts only as long as its request, since nothing of it is stored.
func (s *Server) solve(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[solveRequest](r)
	if err != nil {
		return err
	}
	if strings.TrimSpace(request.Prompt) == "" {
		return malformed("there is no prompt: say in `prompt` what the script must do")
	}
	profile, err := s.Config.Options(request.Profile)
	if err != nil {
		return err
	}
	leave, err := s.queue.enter(r.Context())
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithCancel(s.queue.work)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()

	options := profile.ForSolve(request.Prompt)
	options.Trust = s.Trust.Holds(ctx)
	steps := &stepStream{w: w}
	streamed := strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	if streamed {
		steps.listen(&options)
	}
	result, err := core.Solve(ctx, options)
	leave()
	switch {
	case err != nil && len(result.Trace) == 0 && steps.events == nil: // Later, the result has the error beside the trace.
		return err
	case !streamed:
		return writeJSON(w, http.StatusOK, result)
	}
	steps.open().close(send(steps.open(), "result", "", result))
	return nil
}

// stepStream is opened only for its first event, so that a refusal can be an error.
type stepStream struct {
	w      http.ResponseWriter
	once   sync.Once
	events *stream
}

func (s *stepStream) open() *stream {
	s.once.Do(func() { s.events = openStream(s.w) })
	return s.events
}

// listen drops errors: a write that fails ends the request's context, and with it the solving.
func (s *stepStream) listen(options *core.SolveOptions) {
	options.OnStepStart = func(step core.SolveStep) { _ = send(s.open(), "step-start", "", step) }
	options.OnStep = func(step core.SolveStep) { _ = send(s.open(), "step", "", step) }
	options.OnNotice = func(text string) { _ = send(s.open(), "notice", "", map[string]string{"text": text}) }
}

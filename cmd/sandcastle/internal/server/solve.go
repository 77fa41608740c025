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
	options.Trust = s.trusts(ctx)
	var events func() *stream
	if strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
		events = streamSteps(w, &options)
	}
	result, err := core.Solve(ctx, options)
	leave()
	switch begun := w.Header().Get("Content-Type") != ""; {
	case err != nil && len(result.Trace) == 0 && !begun: // Later, the result has the error beside the trace.
		return err
	case events == nil:
		return writeJSON(w, http.StatusOK, result)
	}
	events().close(send(events(), "result", "", result))
	return nil
}

// streamSteps opens the stream only for its first event, so that a refusal can be an error.
// A write that fails ends the request's context, and with it the solving.
func streamSteps(w http.ResponseWriter, options *core.SolveOptions) func() *stream {
	events := sync.OnceValue(func() *stream { return openStream(w) })
	options.OnStepStart = func(step core.SolveStep) { _ = send(events(), "step-start", "", step) }
	options.OnStep = func(step core.SolveStep) { _ = send(events(), "step", "", step) }
	options.OnNotice = func(text string) { _ = send(events(), "notice", "", map[string]string{"text": text}) }
	return events
}

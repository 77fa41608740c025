package server

import (
	"context"
	"net/http"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

func (s *Server) startRun(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[clientrules.StartRequest](r)
	if err != nil {
		return err
	}
	options, err := request.Options(s.Config)
	if err != nil {
		return err
	}
	return launchRun(s, w, r, request, func(ctx context.Context, onEvent func(event.Event)) (*core.Result, error) {
		options.OnEvent, options.Trust = onEvent, s.Trust.Holds(ctx)
		return core.Run(ctx, options)
	})
}

type resumeRequest struct {
	NewSession bool `json:"newSession"`
}

func (s *Server) resumeRun(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[resumeRequest](r)
	if err != nil {
		return err
	}
	id := r.PathValue("id")
	return launchRun(s, w, r, request, func(ctx context.Context, onEvent func(event.Event)) (*core.Result, error) {
		return s.Records.Resume(ctx, id, core.ResumeOptions{NewSession: request.NewSession, OnEvent: onEvent, Trust: s.Trust.Holds(ctx)})
	})
}

package server

import (
	"context"
	"net/http"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

type mergeRequest struct {
	Profile        string `json:"profile"`
	Resolve        *bool  `json:"resolve"`
	AllowProtected bool   `json:"allowProtected"`
}

func (s *Server) mergeRun(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[mergeRequest](r)
	if err != nil {
		return err
	}
	profile, err := s.Config.Options(request.Profile)
	if err != nil {
		return err
	}
	id := r.PathValue("id")
	return launchRun(s, w, r, request, func(ctx context.Context, onEvent func(event.Event)) (*core.Result, error) {
		run, err := s.Records.Get(ctx, id)
		if err == nil {
			err = request.checkRun(run)
		}
		if err != nil {
			return nil, err
		}
		options := request.options(profile, run)
		options.OnEvent, options.Trust = onEvent, s.Trust.Holds(ctx)
		return core.Merge(ctx, options)
	})
}

func (q mergeRequest) checkRun(run *core.RunDetails) error {
	switch {
	case run.Status == core.StatusRunning:
		return refusal.Errorf("run %s is running: wait for it, or stop it", run.RunID)
	case run.Discarded:
		return refusal.Errorf("run %s has been discarded, so there is nothing to merge", run.RunID)
	case run.Result.Branch == run.TargetBranch:
		return refusal.Errorf("run %s has nothing to merge: its commits, if it made any, are on %s already", run.RunID, run.TargetBranch)
	case run.MergedSince:
		return refusal.Errorf("run %s has nothing to merge: %s has its commits already", run.RunID, run.TargetBranch)
	case run.Result.NeedsGitMerge && !q.AllowProtected:
		return refusal.Errorf("run %s is held: %s\nRead its diff, and then take %s with `git merge`", run.RunID, run.Result.MergeReason, run.Result.Branch)
	case run.Merge == core.MergeHeld && !q.AllowProtected: // The profile may not have the rule that held it.
		return refusal.Errorf("run %s is held: %s\nRead its diff, and then merge it with allowProtected", run.RunID, run.Result.MergeReason)
	}
	return nil
}

func (q mergeRequest) options(profile core.RunOptions, run *core.RunDetails) core.MergeOptions {
	o := profile.ForMerge(run.Result.Branch)
	o.Name, o.Into, o.AllowProtected = "merge of "+run.RunID, run.TargetBranch, q.AllowProtected
	if check := run.Result.Check; check != nil { // Or else a failed check would be one request from landing.
		o.Check = check.Command
	}
	if q.AllowProtected {
		o.Resolve, o.CheckRetries = false, 0
	}
	if q.Resolve != nil {
		o.Resolve = *q.Resolve
	}
	return o
}

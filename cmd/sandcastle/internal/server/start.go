package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

// StartRequest is all that a client can say about a run. Nothing in it names a thing of the
// host's, or loosens what the profile has set.
type StartRequest struct {
	Prompt        *string       `json:"prompt"`
	Profile       string        `json:"profile"`
	Name          string        `json:"name"`
	Strategy      core.Strategy `json:"strategy"`
	Branch        string        `json:"branch"`
	BaseBranch    string        `json:"baseBranch"`
	Into          string        `json:"into"`
	MaxIterations *int          `json:"maxIterations"`
	MaxCost       *float64      `json:"maxCost"`
	MaxTokens     *int64        `json:"maxTokens"`
}

func (s *Server) startRun(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[StartRequest](r)
	if err != nil {
		return err
	}
	options, err := request.Options(s.Config)
	if err != nil {
		return err
	}
	return launchRun(s, w, r, request, func(ctx context.Context, onEvent func(event.Event)) (*core.Result, error) {
		options.OnEvent, options.Trust = onEvent, s.trusts(ctx)
		return core.Run(ctx, options)
	})
}

// Options are the profile's, with the request laid over them.
func (q StartRequest) Options(config *core.Config) (core.RunOptions, error) {
	options, err := config.Options(q.Profile)
	if err == nil {
		err = q.layOver(&options)
	}
	return options, err
}

func (q StartRequest) layOver(o *core.RunOptions) error {
	switch {
	case q.Strategy != "" && q.Strategy != core.StrategyBranch && q.Strategy != core.StrategyMergeToHead:
		return malformed("strategy is %.40q: a client may ask for branch or merge-to-head", q.Strategy)
	case q.Prompt == nil && o.Prompt == "" && o.PromptFile == "", q.Prompt != nil && strings.TrimSpace(*q.Prompt) == "":
		return malformed("there is no prompt: say in `prompt` what the agent is to do")
	case q.Prompt != nil:
		o.Prompt, o.PromptFile, o.Args = *q.Prompt, "", nil
	}
	o.Name = cmp.Or(q.Name, o.Name)
	q.chooseBranches(o)
	return cmp.Or(
		limit(&o.MaxIterations, "maxIterations", q.MaxIterations, 0),
		limit(&o.MaxCost, "maxCost", q.MaxCost, o.MaxCost),
		limit(&o.MaxTokens, "maxTokens", q.MaxTokens, o.MaxTokens))
}

// chooseBranches has the client's choice replace the profile's other way of saying the same.
func (q StartRequest) chooseBranches(o *core.RunOptions) {
	switch {
	case q.Strategy == core.StrategyMergeToHead:
		o.Strategy, o.Branch, o.BaseBranch = q.Strategy, "", ""
	case q.Strategy == core.StrategyBranch || q.Branch != "":
		o.Strategy = core.StrategyBranch
	}
	o.Branch, o.BaseBranch, o.Into = cmp.Or(q.Branch, o.Branch), cmp.Or(q.BaseBranch, o.BaseBranch), cmp.Or(q.Into, o.Into)
	if o.Strategy = strategyOf(*o); o.Strategy == core.StrategyBranch && o.Branch == "" {
		o.Branch = "sandcastle/run-" + strings.ToLower(rand.Text()[:8])
	}
}

// limit sets an option to what was asked, if anything was. A ceiling of 0 is none.
func limit[N int | int64 | float64](option *N, field string, asked *N, ceiling N) error {
	switch {
	case asked == nil:
	case *asked <= 0:
		return malformed("%s must be above zero", field)
	case ceiling > 0 && *asked > ceiling:
		return errorf(http.StatusUnprocessableEntity, "%s is above the profile's limit of %v: ask for less, or choose another profile", field, ceiling)
	default:
		*option = *asked
	}
	return nil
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
		return s.Records.Resume(ctx, id, core.ResumeOptions{NewSession: request.NewSession, OnEvent: onEvent, Trust: s.trusts(ctx)})
	})
}

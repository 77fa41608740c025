package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Limit is a limit that has been reached, with its setting as the flag would take it:
//
//	struct {
//		Name    LimitName `json:"name"`
//		Setting string    `json:"setting"`
//	}
type Limit = allowance.Limit

// LimitError is a run that a limit has stopped. All of the run's work is kept.
//
//	struct {
//		Limit
//		Reason string
//	}
type LimitError = allowance.Error

// LimitName is a string with a limit's flag, without the dashes, such as "max-cost".
type LimitName = allowance.Name

// The limits.
const (
	LimitMaxCost      LimitName = allowance.MaxCost
	LimitMaxTokens    LimitName = allowance.MaxTokens
	LimitTimeout      LimitName = allowance.Timeout
	LimitUntil        LimitName = allowance.Until
	LimitMaxUnchanged LimitName = allowance.MaxUnchanged
)

// Price is what a million tokens of each kind cost, in US dollars.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

func (o RunOptions) limits() allowance.Limits {
	return allowance.Limits{MaxCost: o.MaxCost, MaxTokens: o.MaxTokens, Timeout: o.Timeout, Until: o.Until}
}

// newAllowance sets no limit on a person at a terminal.
func (r *request) newAllowance() *allowance.Allowance {
	if r.purpose.hasTerminal() {
		return allowance.New(allowance.Limits{}, nil)
	}
	return allowance.New(r.limits(), r.shared)
}

func (o RunOptions) validateLimits() error {
	switch p := o.Price; {
	case !isAmount(o.MaxCost):
		return errors.New("max-cost must be a number of dollars above zero, such as 2.50")
	case o.MaxTokens < 0:
		return errors.New("max-tokens must be above zero")
	case o.Timeout < 0:
		return errors.New("a timeout cannot be negative")
	case o.MaxUnchanged != nil && *o.MaxUnchanged < 0:
		return errors.New("max-unchanged must be a number of iterations, or 0 for no limit")
	case !isAmount(p.Input) || !isAmount(p.Output) || !isAmount(p.CacheRead) || !isAmount(p.CacheWrite):
		return errors.New("a price is the dollars that a million tokens cost, and cannot be negative")
	}
	return nil
}

func isAmount(dollars float64) bool { return dollars >= 0 && dollars < math.MaxFloat32 }

// reports says when the agent, with its options, tells what it has spent.
func (p *provider) reports() (tokens, cost sdk.Reporting) {
	traits := p.Description.GetAgent()
	if option := traits.GetReportsOption(); option != "" {
		var options map[string]json.RawMessage
		if json.Unmarshal(p.options.JSON, &options) != nil || string(options[option]) != "true" {
			return sdk.ReportsNever, sdk.ReportsNever
		}
	}
	return traits.GetReportsTokens(), traits.GetReportsCost()
}

// checkLimits refuses a limit that the agent could never reach, and a job that none
// of its limits leaves room for.
func (r *request) checkLimits() error {
	limitsCost, limitsTokens := r.allowance.Counts()
	tokens, cost := r.agent.reports()
	name, priced := r.agent.Name(), r.Price != Price{}
	cure := "limit its time with --timeout or --until instead"
	if option := r.agent.Description.GetAgent().GetReportsOption(); option != "" {
		cure = fmt.Sprintf("if it does report them, say so with --agent-opt %s=true; or %s", option, cure)
	}
	switch {
	case limitsTokens && tokens == sdk.ReportsNever:
		return refusal.Errorf("the agent %s reports no tokens, so --max-tokens could never stop it: %s", name, cure)
	case !limitsCost:
	case cost == sdk.ReportsNever && tokens == sdk.ReportsNever:
		return refusal.Errorf("the agent %s reports no cost, nor tokens to put a price on, so --max-cost could never stop it: %s", name, cure)
	case cost == sdk.ReportsNever && !priced:
		return refusal.Errorf("the agent %s reports no cost, so --max-cost needs a price: put the model's dollars per million tokens in the config, as input and output under [price], or use --max-tokens", name)
	case cost == sdk.ReportsAtEnd && tokens == sdk.ReportsLive && !priced:
		r.warnings = append(r.warnings, fmt.Sprintf("%s reports its cost only when an iteration ends, so --max-cost can be passed by that much; with a [price] in the config it is stopped on time", name))
	}
	if r.purpose == toIterate {
		return r.allowance.Err()
	}
	return nil
}

// inTime does work that must end when the allowance's time is up.
func inTime(ctx context.Context, allowed *allowance.Allowance, work func(context.Context) error) error {
	ctx, stop := allowed.InTime(ctx)
	defer stop()
	err := work(ctx)
	late, isLate := errors.AsType[*LimitError](context.Cause(ctx))
	if _, named := errors.AsType[*LimitError](err); err != nil && isLate && !named {
		return also(late, err)
	}
	return err
}

// stoppedBy takes note of the limit that err names, and reports whether there is one.
func (r *Result) stoppedBy(err error) bool {
	limited, ok := errors.AsType[*LimitError](err)
	if ok {
		r.Limit = new(limited.Limit)
	}
	return ok
}

func (c *Config) applyLimits(o *RunOptions, s config.Limits) (err error) {
	if s.MaxCost != nil && *s.MaxCost <= 0 || s.MaxTokens != nil && *s.MaxTokens <= 0 {
		return errors.New("max_cost and max_tokens must be above zero: for no limit, leave the key out")
	}
	set(&o.MaxCost, s.MaxCost)
	set(&o.MaxTokens, s.MaxTokens)
	o.Timeout = cmp.Or(s.Timeout.Duration, o.Timeout)
	o.MaxUnchanged = cmp.Or(s.MaxUnchanged, o.MaxUnchanged)
	if p := s.Price; p != nil {
		if p.Input == nil || p.Output == nil {
			return errors.New("price needs both input and output, in dollars per million tokens")
		}
		o.Price = Price{Input: *p.Input, Output: *p.Output, CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input)}
	}
	if s.Until != nil {
		// Or the runs that a pipeline starts after 07:00 would have until the next day.
		if o.Until, err = clocktime.Parse(*s.Until, c.loaded); err != nil {
			return fmt.Errorf("until: %w", err)
		}
	}
	return nil
}

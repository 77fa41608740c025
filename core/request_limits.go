package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// newAllowance sets no limit on a person at a terminal.
func (r *request) newAllowance() *allowance.Allowance {
	if r.purpose.hasTerminal() {
		return allowance.New(allowance.Limits{}, nil)
	}
	return allowance.New(r.limits(), r.shared)
}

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

package core

import (
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxCounted is the most tokens of a kind that one invocation is believed to have used.
const maxCounted int64 = 1e15

// meter prices what one invocation of the agent uses, and charges it to the allowance.
type meter struct {
	request      *request
	tokens, cost sdk.Reporting

	// estimate is the price of the tokens that no cost of the agent's covers yet.
	estimate float64
	// closing is what the agent reported on its way out. Charging it then could only
	// make a failure of work that is finished and paid for.
	closing event.Usage
	total   event.Usage
	// overdrawn is set if the agent went on to spend what it did not have.
	overdrawn error
}

func newMeter(r *request) *meter {
	m := &meter{request: r}
	m.tokens, m.cost = r.agent.reports()
	return m
}

// count returns the usage with its cost, which may be a correction.
func (m *meter) count(usage event.Usage) event.Usage {
	usage = credible(usage, m.total)
	// Agents report zero for a model whose price they do not know.
	billed := usage.CostUSD != nil && *usage.CostUSD > 0
	if p := m.request.Price; billed {
		usage.CostUSD, m.estimate = new(*usage.CostUSD-m.estimate), 0
	} else if p != (Price{}) {
		usage.CostUSD = new((p.Input*float64(usage.InputTokens) + p.Output*float64(usage.OutputTokens) +
			p.CacheRead*float64(usage.CacheReadTokens) + p.CacheWrite*float64(usage.CacheWriteTokens)) / 1e6)
		m.estimate += *usage.CostUSD
	}
	m.total, m.closing = m.total.Plus(usage), m.closing.Plus(usage)
	if m.tokens != sdk.ReportsAtEnd && (m.cost != sdk.ReportsAtEnd || !billed) {
		m.settle()
		m.overdrawn = m.request.allowance.Err()
	}
	return usage
}

// credible keeps a correction from taking back more than the agent has reported, which would
// free what other runs have spent, and keeps the sums from overflowing.
func credible(usage, total event.Usage) event.Usage {
	within := func(step, sum int64) int64 { return min(max(step, -sum), maxCounted-sum) }
	usage.InputTokens, usage.OutputTokens = within(usage.InputTokens, total.InputTokens), within(usage.OutputTokens, total.OutputTokens)
	usage.CacheReadTokens, usage.CacheWriteTokens = within(usage.CacheReadTokens, total.CacheReadTokens), within(usage.CacheWriteTokens, total.CacheWriteTokens)
	if dollars(usage) < -dollars(total) {
		usage.CostUSD = new(0 - dollars(total))
	}
	return usage
}

// settle charges all that has been counted.
func (m *meter) settle() {
	m.request.allowance.Spend(m.closing.Tokens(), dollars(m.closing))
	m.closing = event.Usage{}
}

// blindSpot is a warning if the agent has finished without a word of what a limit counts.
func (m *meter) blindSpot() string {
	switch cost, tokens := m.request.allowance.Counts(); {
	case cost && dollars(m.total) <= 0:
		return fmt.Sprintf("%s reported no cost for this iteration, so --max-cost did not count it; if it does not know the model's price, set [price] in the config", m.request.agent.Name())
	case tokens && m.total.Tokens() <= 0:
		return m.request.agent.Name() + " reported no tokens for this iteration, so --max-tokens did not count it"
	}
	return ""
}

func dollars(usage event.Usage) float64 {
	if usage.CostUSD == nil {
		return 0
	}
	return *usage.CostUSD
}

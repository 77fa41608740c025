// Package allowance keeps count of the money, tokens and time that one run, or many
// together, may still use.
package allowance

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Limits are those of an Allowance. Zero means none.
type Limits struct {
	MaxCost   float64
	MaxTokens int64
	Timeout   time.Duration
	Until     time.Time
}

// roundingError keeps ten dimes from falling short of a dollar.
const roundingError = 1e-9

// Allowance is safe for concurrent use.
type Allowance struct {
	limits Limits
	// levels are this one and those that it is within, the outermost first.
	levels []*Allowance

	// spent ends once no agent may work any more.
	spent context.Context
	spend context.CancelCauseFunc

	mu     sync.Mutex
	cost   float64
	tokens float64 // No count that an agent reports can make this wrap around.
	pauses map[string]Pause
	// timeout is when Timeout ends, and excused up to when it has been put off for a pause.
	timeout, excused time.Time
}

// New starts the clock. What is spent also counts against within, unless that is
// nil, and the two have their pauses and their Halt in common. The inner one's Timeout
// stands still during a pause, or one usage limit would use up every task's time.
func New(limits Limits, within *Allowance) *Allowance {
	a := &Allowance{limits: limits, pauses: map[string]Pause{}, timeout: onTheWall(time.Now().Add(limits.Timeout))}
	a.spent, a.spend = context.WithCancelCause(context.Background())
	if within != nil {
		a.levels = append(a.levels, within.levels...)
	}
	a.levels = append(a.levels, a)
	return a
}

// deadline is the earliest of all levels, and late is nil if there is none. It never comes nearer.
func (a *Allowance) deadline() (at time.Time, late *Error) {
	endBy := func(end time.Time, limit Limit) {
		if late == nil || end.Before(at) {
			at, late = end, &Error{Limit: limit, Reason: "the time is up"}
		}
	}
	for _, level := range a.levels {
		if until := level.limits.Until; !until.IsZero() {
			endBy(onTheWall(until), Limit{Until, until.Format(time.RFC3339)})
		}
		if level.limits.Timeout > 0 {
			level.mu.Lock()
			endBy(level.timeout, Limit{Timeout, level.limits.Timeout.String()})
			level.mu.Unlock()
		}
	}
	return at, late
}

// expired ends each level whose time is up, so that all who ask get the same error.
func (a *Allowance) expired() error {
	for _, level := range a.levels {
		if at, late := level.deadline(); late != nil && !time.Now().Before(at) {
			level.spend(late)
			if cause, ok := errors.AsType[*Error](context.Cause(level.spent)); ok && cause.Limit == late.Limit {
				return cause
			}
			return late
		}
	}
	return nil
}

// Counts reports whether cost, and whether tokens, are limited at any level.
func (a *Allowance) Counts() (cost, tokens bool) {
	for _, level := range a.levels {
		cost, tokens = cost || level.limits.MaxCost > 0, tokens || level.limits.MaxTokens > 0
	}
	return cost, tokens
}

// Spend adds to the sums. A correction may be negative, but lifts no limit that has
// been reached.
func (a *Allowance) Spend(tokens int64, cost float64) {
	for _, level := range a.levels {
		level.add(tokens, cost)
	}
}

func (a *Allowance) add(tokens int64, cost float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tokens, a.cost = max(0, a.tokens+float64(tokens)), max(0, a.cost+cost)
	switch l := a.limits; {
	case l.MaxCost > 0 && a.cost > 0 && a.cost >= l.MaxCost-roundingError:
		a.spend(&Error{Limit: Limit{MaxCost, number(l.MaxCost)}, Reason: fmt.Sprintf("$%.2f has been spent", a.cost)})
	case l.MaxTokens > 0 && a.tokens >= float64(l.MaxTokens):
		a.spend(&Error{Limit: Limit{MaxTokens, fmt.Sprint(l.MaxTokens)}, Reason: number(a.tokens) + " tokens have been used"})
	}
}

// Halt stops, for good, every agent that shares a level with this allowance.
func (a *Allowance) Halt(cause error) { a.levels[0].spend(cause) }

// Err is nil for as long as an agent may start, and then an [*Error] or Halt's cause.
func (a *Allowance) Err() error {
	for _, level := range a.levels {
		if cause := context.Cause(level.spent); cause != nil {
			return cause
		}
	}
	return a.expired()
}

// InTime returns a context that ends when the time is up. It is for work that costs
// nothing, such as a check.
func (a *Allowance) InTime(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for at, late := a.deadline(); late != nil && sleepUntil(ctx, at) == nil; at, late = a.deadline() {
			if err := a.expired(); err != nil {
				cancel(err)
				return
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Bind returns a context that ends, with Err as its cause, when no agent may go on.
func (a *Allowance) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := a.InTime(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	for _, level := range a.levels {
		forget := context.AfterFunc(level.spent, func() { cancel(a.Err()) })
		context.AfterFunc(ctx, func() { forget() })
	}
	return ctx, func() { cancel(nil); stop() }
}

package allowance

import (
	"context"
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/clocktime"
)

// Pause is a time in which an agent's model takes no requests.
type Pause struct {
	Until time.Time
	// Reason is the failure that began it, in one line.
	Reason string
}

// Pause keeps the agent of that name from starting, in all runs that share a level
// with this allowance. It shortens no earlier pause.
func (a *Allowance) Pause(agent string, pause Pause) {
	root := a.levels[0]
	root.mu.Lock()
	defer root.mu.Unlock()
	if pause.Until = onTheWall(pause.Until); pause.Until.After(root.pauses[agent].Until) {
		root.pauses[agent] = pause
	}
}

func (a *Allowance) pauseOf(agent string) Pause {
	root := a.levels[0]
	root.mu.Lock()
	defer root.mu.Unlock()
	return root.pauses[agent]
}

// Ready returns nil once the agent may start, and otherwise Err or the cause of
// ctx. It waits out each pause, of which it first tells waiting unless that is nil.
// A pause that outlasts a level's deadline ends that level at once.
func (a *Allowance) Ready(ctx context.Context, agent string, waiting func(Pause)) error {
	for {
		pause := a.pauseOf(agent)
		if err := a.Err(); err != nil || !time.Now().Before(pause.Until) {
			return err
		}
		for _, level := range a.levels {
			level.excuse(pause.Until)
			if at, late := level.deadline(); late != nil && !pause.Until.Before(at) {
				level.spend(&Error{Limit: late.Limit, Reason: fmt.Sprintf("the agent cannot go on before %s, as %s", clocktime.Format(pause.Until, time.Now()), pause.Reason)})
				return a.Err()
			}
		}
		if waiting != nil {
			waiting(pause)
		}
		if err := a.Sleep(ctx, pause.Until); err != nil {
			return err
		}
	}
}

// excuse keeps the time from now until then out of an inner allowance's Timeout.
func (a *Allowance) excuse(until time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if wait := min(time.Until(until), until.Sub(a.excused)); wait > 0 && len(a.levels) > 1 {
		a.timeout, a.excused = a.timeout.Add(wait), until
	}
}

// Sleep waits for a time to come, unless the allowance or ctx ends first.
func (a *Allowance) Sleep(ctx context.Context, until time.Time) error {
	ctx, stop := a.Bind(ctx)
	defer stop()
	return sleepUntil(ctx, onTheWall(until))
}

// onTheWall drops the monotonic reading, which stands still while a laptop sleeps.
func onTheWall(t time.Time) time.Time { return t.Round(0) }

// glance is how often a sleeper looks at the clock, since timers stand still too.
const glance = 5 * time.Second

func sleepUntil(ctx context.Context, wall time.Time) error {
	for left := time.Until(wall); left > 0; left = time.Until(wall) {
		select {
		case <-time.After(min(left, glance)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

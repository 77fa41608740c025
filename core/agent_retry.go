package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// firstPause has the classes of failure that are retried.
var firstPause = map[sdk.FailureClass]time.Duration{sdk.FailureTransient: time.Second, sdk.FailureRateLimit: 5 * time.Second}

const (
	longestPause = 5 * time.Minute
	// longestWait has room for a weekly limit.
	longestWait = 8 * 24 * time.Hour
	// maxResets is how many stated resets an iteration waits for free of charge.
	maxResets = 50
)

// persist invokes the agent and collects its work, and does so again after a usage
// limit or a transient failure.
func (a *agent) persist(ctx context.Context, prompt string) (*listener, error) {
	r := a.request
	for retries, resets := 0, 0; ; {
		if err := a.awaitTurn(ctx); err != nil {
			return nil, err
		}
		a.log.phase(event.PhaseAgent, a.progress())
		heard, err := a.invoke(ctx, prompt)
		failure, _ := errors.AsType[*AgentError](err)
		paused := failure != nil && a.tellOthers(failure)
		if collectErr := a.collect(ctx, err == nil); collectErr != nil {
			return nil, also(err, collectErr)
		}
		switch {
		case failure == nil || firstPause[failure.Class] == 0:
			return heard, err
		case time.Until(failure.RetryAt) > longestWait:
			return heard, fmt.Errorf("%w\nIt cannot go on before %s, which is too long to wait (more than %d days): go on then with `sandcastle resume`",
				err, clocktime.Format(failure.RetryAt, time.Now()), longestWait/(24*time.Hour))
		case paused && resets < maxResets:
			resets++
		case retries == *r.Retries && paused:
			return heard, fmt.Errorf("%w\nIt has waited for %d resets in this iteration, and has no retry left: go on with `sandcastle resume`", err, maxResets)
		case retries == *r.Retries:
			return heard, err
		default:
			retries++
			if err := a.backOff(ctx, failure, retries); err != nil {
				return nil, err
			}
		}
	}
}

// tellOthers spares the runs that share the allowance the same failure. It reports
// whether that is a usage limit with a stated end, for which they now all pause.
func (a *agent) tellOthers(failure *AgentError) (paused bool) {
	r := a.request
	if failure.Class == sdk.FailureLogin {
		r.allowance.Halt(failure)
	}
	wait := time.Until(failure.RetryAt)
	if paused = failure.Class == sdk.FailureRateLimit && wait > 0 && wait <= longestWait; paused {
		r.allowance.Pause(r.agent.Name(), allowance.Pause{Until: failure.RetryAt, Reason: inOneLine(failure)})
	}
	return paused
}

// awaitTurn waits out the agent's usage limit, and fails if a limit of ours leaves it no room.
func (a *agent) awaitTurn(ctx context.Context) error {
	r := a.request
	return r.allowance.Ready(ctx, r.agent.Name(), func(pause allowance.Pause) {
		a.log.phase(event.PhaseWait, fmt.Sprintf("going on at %s, in %v, as %s",
			clocktime.Format(pause.Until, time.Now()), time.Until(pause.Until).Round(time.Second), pause.Reason))
	})
}

// backOff doubles with each retry, and is spread so that runs which failed
// together do not come back together.
func (a *agent) backOff(ctx context.Context, failure *AgentError, retry int) error {
	r := a.request
	pause := min(firstPause[failure.Class]<<min(retry-1, 16), longestPause)
	if failure.Class == sdk.FailureRateLimit {
		r.allowance.Pause(r.agent.Name(), allowance.Pause{Until: time.Now().Add(pause), Reason: inOneLine(failure)})
	}
	pause = max(pause, time.Until(failure.RetryAt)) + rand.N(pause/4)
	a.log.phase(event.PhaseWait, fmt.Sprintf("retry %d of %d in %v, as %s", retry, *r.Retries, pause.Round(100*time.Millisecond), inOneLine(failure)))
	return r.allowance.Sleep(ctx, time.Now().Add(pause))
}

func inOneLine(failure *AgentError) string {
	return printable.Line(strings.ReplaceAll(failure.Error(), "\n", " "), 300)
}

package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/output"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// iterate runs the agent until it gives its signal or the iterations run out.
func (s *sandbox) iterate(ctx context.Context, r *request, log *runLog) error {
	defer log.journal.SetIteration(0)
	for n := 1; n <= r.MaxIterations && log.result.CompletionSignal == ""; n++ {
		log.journal.SetIteration(n)
		text, err := s.expandPrompt(ctx, r, log, n)
		if err != nil {
			return err
		}
		if err := s.worktree.tree.Begin(); err != nil {
			return err
		}
		log.result.Iterations = append(log.result.Iterations, Iteration{})
		it := &iteration{sandbox: s, request: r, log: log, number: n}
		if err := it.ask(ctx, text); err != nil {
			return err
		}
	}
	if log.result.CompletionSignal == "" && r.MaxIterations > 1 {
		log.result.Status = StatusExhausted
	}
	return nil
}

// iteration is one turn of the loop, in which the agent may be invoked several
// times: after a failure that will pass, or to mend its output.
type iteration struct {
	sandbox *sandbox
	request *request
	log     *runLog
	number  int
}

// ask invokes the agent, and again while its structured output is wrong.
func (it *iteration) ask(ctx context.Context, prompt string) error {
	r, result := it.request, it.log.result
	text := prompt
	for asked := 0; ; asked++ {
		heard, err := it.persist(ctx, text)
		if err != nil {
			return err
		}
		if signal, ok := heard.signals.Signal(); ok {
			result.CompletionSignal = signal
		} else if heard.signals.Mentioned() {
			it.log.warn("the agent mentioned a completion signal in the middle of a sentence, where it does not count")
		}
		if r.job.output == nil {
			return nil
		}
		result.Output, err = heard.output.Result()
		miss, missed := errors.AsType[*output.Miss](err)
		if !missed {
			return err
		}
		if asked == r.OutputRetries {
			return &OutputError{Tag: r.OutputTag, Reason: miss.Reason, Raw: cmp.Or(miss.Raw, it.log.words.String())}
		}
		it.log.warn(fmt.Sprintf("asking the agent again for <%s> (%d of %d): %s", r.OutputTag, asked+1, r.OutputRetries, miss.Reason))
		text = prompt + "\n\n" + r.job.output.Correction(miss)
	}
}

// persist invokes the agent and collects its commits, and does so again after a
// rate limit or a transient failure.
func (it *iteration) persist(ctx context.Context, prompt string) (*listener, error) {
	r, w := it.request, it.sandbox.worktree
	for retry := 0; ; retry++ {
		it.log.phase(event.PhaseAgent, fmt.Sprintf("iteration %d of %d", it.number, r.MaxIterations))
		heard, err := it.invoke(ctx, prompt)
		it.log.phase(event.PhaseCollect, "")
		if collectErr := w.collect(ctx, r, it.log, w.tree.Collect); collectErr != nil {
			return nil, also(err, collectErr)
		}
		failure, _ := errors.AsType[*AgentError](err)
		if failure == nil || firstPause[failure.Class] == 0 || retry == *r.Retries {
			return heard, err
		}
		pause := backOff(failure, retry)
		it.log.phase(event.PhaseWait, fmt.Sprintf("retry %d of %d in %v, as %s",
			retry+1, *r.Retries, pause.Round(100*time.Millisecond), printable.Line(strings.ReplaceAll(failure.Error(), "\n", " "), 300)))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// firstPause has the classes of failure that are retried.
var firstPause = map[sdk.FailureClass]time.Duration{sdk.FailureTransient: time.Second, sdk.FailureRateLimit: 5 * time.Second}

const longestPause = 5 * time.Minute

// backOff doubles with each retry, and is spread so that runs which failed
// together do not come back together.
func backOff(failure *AgentError, retry int) time.Duration {
	pause := min(firstPause[failure.Class]<<min(retry, 16), longestPause)
	return max(pause, time.Until(failure.RetryAt)) + rand.N(pause/4)
}

package core

import (
	"bytes"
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
func (a *agent) iterate(ctx context.Context) error {
	r, result := a.request, a.log.result
	for len(result.Iterations) < r.MaxIterations && result.CompletionSignal == "" {
		prompt, err := a.nextIteration(ctx)
		if err != nil {
			return err
		}
		if err := a.ask(ctx, prompt); err != nil {
			return err
		}
	}
	if result.CompletionSignal == "" && r.MaxIterations > 1 {
		result.Status = StatusExhausted
	}
	return nil
}

// ask invokes the agent, and again while its structured output is wrong.
func (a *agent) ask(ctx context.Context, prompt string) error {
	r, result := a.request, a.log.result
	text := prompt
	for asked := 0; ; asked++ {
		heard, err := a.persist(ctx, text)
		if err != nil {
			return err
		}
		if signal, ok := heard.signals.Signal(); ok {
			result.CompletionSignal = signal
		} else if heard.signals.Mentioned() {
			a.log.warn("the agent mentioned a completion signal in the middle of a sentence, where it does not count")
		}
		if r.job.output == nil {
			return nil
		}
		result.Output, err = r.Output.take(heard.output)
		miss, missed := errors.AsType[*output.Miss](err)
		if bytes.Contains(result.Output, []byte("[redacted]")) {
			a.log.warn("the output has [redacted] in place of a secret; a value that is none belongs in the config's env, not in .env")
		}
		if !missed {
			return err
		}
		if asked == r.OutputRetries {
			return &OutputError{Tag: r.OutputTag, Reason: miss.Reason, Raw: cmp.Or(miss.Raw, a.log.words.String())}
		}
		a.log.warn(fmt.Sprintf("asking the agent again for <%s> (%d of %d): %s", r.OutputTag, asked+1, r.OutputRetries, miss.Reason))
		if text = r.job.output.Correction(miss); a.iteration().SessionFilePath != "" {
			a.resume, a.fork = a.iteration().SessionID, false
		} else {
			text = prompt + "\n\n" + text
		}
	}
}

// persist invokes the agent and collects its work, and does so again after a rate
// limit or a transient failure.
func (a *agent) persist(ctx context.Context, prompt string) (*listener, error) {
	r := a.request
	for retry := 0; ; retry++ {
		a.log.phase(event.PhaseAgent, fmt.Sprintf("iteration %d of %d", a.number, max(a.number, r.MaxIterations)))
		heard, err := a.invoke(ctx, prompt)
		if collectErr := a.collect(ctx, err == nil); collectErr != nil {
			return nil, also(err, collectErr)
		}
		failure, _ := errors.AsType[*AgentError](err)
		if failure == nil || firstPause[failure.Class] == 0 || retry == *r.Retries {
			return heard, err
		}
		pause := backOff(failure, retry)
		a.log.phase(event.PhaseWait, fmt.Sprintf("retry %d of %d in %v, as %s",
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

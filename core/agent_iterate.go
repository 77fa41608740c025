package core

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/internal/output"
)

// iterate runs the agent until it gives its signal or the iterations run out or lead nowhere.
func (a *agent) iterate(ctx context.Context) error {
	r, result := a.request, a.log.result
	var still standstill
	for len(result.Iterations) < r.MaxIterations && result.CompletionSignal == "" && !a.stuck(ctx, &still) {
		prompt, err := a.nextIteration(ctx)
		if err != nil {
			return err
		}
		if err := a.ask(ctx, prompt); err != nil {
			return err
		}
		a.iterated()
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

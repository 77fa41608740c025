package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
)

const (
	// maxStumbles is how many replies in a row may get nowhere: cut off, or with only
	// malformed calls, or without the answer that is due.
	maxStumbles = 5
	// maxRemedies is how often one request is made smaller and sent again.
	maxRemedies = 6
)

var (
	// ErrMaxSteps is wrapped by the error of a turn that reached [Options.MaxSteps].
	ErrMaxSteps = errors.New("the turn reached its limit of steps")
	// ErrOverflow is wrapped by the error of a turn that compaction could not make fit.
	ErrOverflow = model.ErrOverflow
)

// turn is the work on one prompt.
type turn struct {
	*Session
	result   Result
	stumbles int
	// resuming says that the last reply's words were cut off, and wasEmpty that it had none.
	resuming, wasEmpty bool
}

// runTurn needs the session's turnstile.
func (s *Session) runTurn(ctx context.Context, prompt string) (Result, error) {
	t := &turn{Session: s}
	err := s.answerOpenCalls(ctx)
	if err == nil {
		err = s.autoCheckpoint(ctx, checkpoint.Details{Reason: checkpoint.BeforeTurn, Summary: oneLine(prompt, 200)})
	}
	if err == nil {
		err = s.record(ctx, append([]Event{{Kind: KindPrompt, Text: validText(prompt)}}, s.reminders()...)...)
	}
	if err == nil {
		err = t.loop(ctx)
	}
	// It would be sent with each later prompt, and fail that too.
	if errors.Is(err, ErrOverflow) && t.result.Steps == 0 {
		err = errors.Join(err, s.withdrawPrompt(ctx))
	}
	if err == nil {
		err = s.autoCheckpoint(ctx, checkpoint.Details{Reason: checkpoint.AfterTurn, Summary: oneLine(t.result.Text, 200)})
	}
	end := Event{Kind: KindTurnEnd, Result: new(t.result)}
	if err != nil {
		end.Error = err.Error()
	}
	s.mu.Lock()
	s.pending.result = t.result
	s.mu.Unlock()
	return t.result, cmp.Or(err, s.answerOpenCalls(ctx), s.record(ctx, end))
}

func (t *turn) loop(ctx context.Context) error {
	for limit := cmp.Or(t.agent.options.MaxSteps, defaultMaxSteps); ; {
		if t.result.Steps == limit {
			return fmt.Errorf("%w (%d): raise max_steps, or resume the session", ErrMaxSteps, limit)
		}
		reply, err := t.complete(ctx)
		if err == nil {
			err = t.record(ctx, Event{Kind: KindReply, Reply: replyOf(reply)})
		}
		if err != nil {
			return err
		}
		if done, err := t.follow(ctx, reply); done || err != nil {
			return err
		}
	}
}

// follow does what a reply asks for.
func (t *turn) follow(ctx context.Context, reply model.Reply) (done bool, err error) {
	t.result.Steps++
	calls, words := callsOf(reply.Parts), reply.Text()
	empty, wasEmpty := calls == nil && strings.TrimSpace(words) == "", t.wasEmpty
	if t.resuming {
		t.result.Text += words
	} else if words != "" {
		t.result.Text = words
	}
	t.resuming, t.wasEmpty = reply.Stop == model.CutOff && calls == nil && !empty, empty
	switch {
	case reply.Stop == model.Refused:
		return true, fmt.Errorf("the model refused to go on: %s", cmp.Or(oneLine(words, 500), "it gave no reason"))
	case calls != nil:
		err := t.useTools(ctx, reply)
		return t.result.Answer != nil, err
	case reply.Stop == model.CutOff:
		return false, t.stumble(ctx, "the model's replies are cut off: raise max_output_tokens",
			"Your reply reached the limit on its length. Go on from exactly where it stopped, and repeat nothing.")
	case t.wantsAnswer() && !t.willWake():
		return false, t.stumble(ctx, "the model gave no answer that fits the schema", "Give your answer by calling "+answerTool+".")
	case empty && !wasEmpty:
		return false, t.record(ctx, Event{Kind: KindReminder, Text: "Your reply was empty. Go on with the task, or say that it is done."})
	case empty && t.result.Steps == 2:
		return true, errors.New("the model's replies are empty: check that it is one for chat, and can use tools")
	}
	return true, nil
}

// stumble gives the model advice, if there is any, or gives up on it.
func (t *turn) stumble(ctx context.Context, problem, advice string) error {
	if t.stumbles++; t.stumbles == maxStumbles {
		return fmt.Errorf("after %d tries, %s", maxStumbles, problem)
	}
	if advice == "" {
		return nil
	}
	return t.record(ctx, Event{Kind: KindReminder, Text: advice})
}

// complete gets the next reply, and compacts the conversation as far as that takes.
func (t *turn) complete(ctx context.Context) (model.Reply, error) {
	compacting := t.agent.options.has(FeatureCompaction)
	if compacting && t.gauge.full(t.requestSize()) {
		if _, err := t.compact(ctx, compactedForBudget, t.gauge.limit()); err != nil {
			return model.Reply{}, err
		}
	}
	for remedies := 0; ; remedies++ {
		size := t.requestSize()
		reply, err := t.ask(ctx)
		var changed *Compaction
		var failed error
		switch {
		case err == nil:
			t.gauge.measure(size, reply.PromptTokens)
			return reply, nil
		case remedies == maxRemedies:
		case errors.Is(err, ErrOverflow) && compacting:
			if changed, failed = t.compact(ctx, compactedForOverflow, size); changed != nil {
				t.gauge.overflowed(size)
			}
		case errors.Is(err, model.ErrStaleThinking):
			changed, failed = t.forgetThinking(ctx)
		}
		if changed == nil || failed != nil {
			if errors.Is(err, ErrOverflow) {
				err = fmt.Errorf("%w; shorten the prompt, lower max_output_tokens, or use a model with a larger window", err)
			}
			return reply, cmp.Or(failed, err)
		}
		t.announce(Event{Kind: KindRetry, Text: err.Error()})
	}
}

func (t *turn) ask(ctx context.Context) (model.Reply, error) {
	hear := func(kind Kind) func(string) {
		return func(text string) { t.announce(Event{Kind: kind, Text: text}) }
	}
	reply, err := t.agent.model.Complete(ctx,
		model.Request{Session: t.id, System: t.system, Tools: t.specs, Messages: t.messages()},
		model.Listener{Text: hear(KindText), Thinking: hear(KindThinking), Retry: hear(KindRetry)})
	if reply.Usage != (model.Usage{}) {
		t.result.Usage = Usage(reply.Usage.Plus(model.Usage(t.result.Usage)))
		t.announce(Event{Kind: KindUsage, Usage: new(Usage(reply.Usage))})
	}
	return reply, err
}

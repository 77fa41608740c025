package builtin

import (
	"context"
	"errors"
	"iter"
)

// Query does one job in a new session, and yields its events as they happen. It waits
// for subagents, but not for background commands, which it ends. The last [KindTurnEnd]
// without a Parent has the result, and an error comes last. Leaving the loop stops the agent.
func Query(ctx context.Context, options Options, prompt string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		events := make(chan Event)
		var err error
		go func() {
			defer close(events)
			err = query(ctx, options, prompt, func(event Event) { events <- event })
		}()
		defer func() {
			cancel()
			for range events { // The agent waits for each to be taken.
			}
		}()
		for event := range events {
			if !yield(event, nil) {
				return
			}
		}
		if err != nil {
			yield(Event{}, err)
		}
	}
}

func query(ctx context.Context, options Options, prompt string, hear func(Event)) (err error) {
	agent, err := New(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, agent.Close()) }()
	agent.Subscribe(hear)
	session, err := agent.NewSession(ctx)
	if err == nil {
		_, err = session.Send(ctx, prompt)
	}
	if err == nil {
		_, err = session.Wait(ctx)
	}
	return err
}

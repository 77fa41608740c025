package builtin

import (
	"errors"
	"slices"
	"time"
)

// Sink takes events after they are stored. Its error fails the turn, before any more tools run.
type Sink interface {
	WriteEvent(Event) error
}

// Subscribe calls hear with the events of all sessions, one at a time, until stop is
// called. The agent waits for hear, which therefore must not wait for a session.
func (a *Agent) Subscribe(hear func(Event)) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.subscribers = append(slices.Clip(a.subscribers), &hear)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.subscribers = slices.DeleteFunc(slices.Clone(a.subscribers), func(other *func(Event)) bool { return other == &hear })
	}
}

// announce publishes an event that is not stored.
func (a *Agent) announce(event Event) {
	event.Time = time.Now().UTC()
	_ = a.publish(event) // Only sinks fail, and they get stored events alone.
}

func (a *Agent) publish(event Event) (err error) {
	a.publishing.Lock()
	defer a.publishing.Unlock()
	if event.Seq > 0 {
		for _, sink := range a.options.Sinks {
			err = errors.Join(err, sink.WriteEvent(event))
		}
	}
	if event.Kind == KindDecision && a.options.Audit != nil {
		err = errors.Join(err, a.options.Audit.WriteEvent(event))
	}
	a.mu.Lock()
	subscribers := a.subscribers
	a.mu.Unlock()
	for _, hear := range subscribers {
		(*hear)(event)
	}
	return err
}

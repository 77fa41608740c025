// Package turnstile is a lock that a context can give up on.
package turnstile

import "context"

// Turnstile lets waiters pass one at a time, in order.
type Turnstile chan struct{}

// New returns one that is free.
func New() Turnstile { return make(Turnstile, 1) }

// Enter waits for the turn, or fails with the cause of ctx's end.
func (t Turnstile) Enter(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Lock waits for the turn however long that takes.
func (t Turnstile) Lock() { t <- struct{}{} }

// Leave ends the turn.
func (t Turnstile) Leave() { <-t }

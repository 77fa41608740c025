// Package watchdog cancels work that has stopped making progress.
package watchdog

import (
	"context"
	"math"
	"time"
)

// Limit is how long work may go without progress, and the error to end it with.
// The zero Limit never ends anything.
type Limit struct {
	After time.Duration
	Cause error
}

// Watch is a running Limit.
type Watch struct {
	after  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

// Start returns a context that ends with the limit's cause once the watch has
// gone untouched for too long.
func (l Limit) Start(ctx context.Context) (context.Context, *Watch) {
	ctx, w := l.Paused(ctx)
	w.Touch()
	return ctx, w
}

// Paused is Start with the clock stopped until the first Touch.
func (l Limit) Paused(ctx context.Context) (context.Context, *Watch) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &Watch{after: l.After, cancel: cancel}
	if l.After > 0 {
		w.timer = time.AfterFunc(math.MaxInt64, func() { cancel(l.Cause) })
	}
	return ctx, w
}

// Touch records progress.
func (w *Watch) Touch() {
	if w.timer != nil {
		w.timer.Reset(w.after)
	}
}

// Write counts output as progress.
func (w *Watch) Write(p []byte) (int, error) {
	w.Touch()
	return len(p), nil
}

// Pause stops the clock until the next Touch.
func (w *Watch) Pause() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

// Stop ends the watch and its context.
func (w *Watch) Stop() {
	w.Pause()
	w.cancel(nil)
}

type key struct{}

// With sets the limit for each step taken under ctx. Time between steps, such
// as a wait in a queue, does not count.
func With(ctx context.Context, l Limit) context.Context {
	return context.WithValue(ctx, key{}, l)
}

// Step starts the limit that With has set, if any.
func Step(ctx context.Context) (context.Context, *Watch) {
	l, _ := ctx.Value(key{}).(Limit)
	return l.Start(ctx)
}

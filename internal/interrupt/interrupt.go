// Package interrupt lets one part of a job take a Ctrl-C that would stop all of it.
package interrupt

import (
	"context"
	"errors"
	"sync/atomic"
)

// ErrTaken is the cause of a context from [Take] that an interrupt has ended.
var ErrTaken = errors.New("stopped by Ctrl-C")

type (
	key   struct{}
	taker = atomic.Pointer[context.CancelCauseFunc]
)

// Offering is for whoever handles the signal. Offer reports whether a part has taken it.
func Offering(ctx context.Context) (_ context.Context, offer func() bool) {
	current := new(taker)
	return context.WithValue(ctx, key{}, current), func() bool {
		cancel := current.Swap(nil)
		if cancel != nil {
			(*cancel)(ErrTaken)
		}
		return cancel != nil
	}
}

// Take returns a context that the next interrupt ends, and nothing else, until release is called.
func Take(ctx context.Context) (_ context.Context, release func()) {
	current, offered := ctx.Value(key{}).(*taker)
	if !offered {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	current.Store(&cancel)
	return ctx, func() {
		current.CompareAndSwap(&cancel, nil)
		cancel(nil)
	}
}

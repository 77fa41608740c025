// Package door admits callers to something that stays open until it is closed.
package door

import (
	"context"
	"errors"
	"sync"
)

// The errors of entering.
var (
	ErrBusy   = errors.New("it is in use by another run or sandbox: wait for that to end, or make a second one")
	ErrClosed = errors.New("it has been closed")
)

// Door lets in one sole user at a time, and any number of others beside it.
type Door struct {
	mu      sync.Mutex
	taken   bool
	inside  sync.WaitGroup
	closing context.Context
	close   context.CancelFunc
}

// New returns an open door.
func New() *Door {
	d := &Door{}
	d.closing, d.close = context.WithCancel(context.Background())
	return d
}

// Enter admits a caller, who must call leave. The context that it returns ends
// when the door is closed.
func (d *Door) Enter(ctx context.Context, sole bool) (inside context.Context, leave func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing.Err() != nil {
		return ctx, nil, ErrClosed
	}
	if sole && d.taken {
		return ctx, nil, ErrBusy
	}
	d.taken = d.taken || sole
	d.inside.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(d.closing, func() { cancel(ErrClosed) })
	return ctx, sync.OnceFunc(func() {
		stop()
		cancel(nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.taken = d.taken && !sole
		d.inside.Done()
	}), nil
}

// OnClose arranges for f to run, by itself, when Close is called.
func (d *Door) OnClose(f func()) { context.AfterFunc(d.closing, f) }

// Close turns away new callers, cancels those inside, and waits for them to leave.
func (d *Door) Close() {
	d.mu.Lock()
	d.close()
	d.mu.Unlock()
	d.inside.Wait()
}

// Package gate admits callers to something that stays open until it is closed.
package gate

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

// Gate lets in one sole user at a time, and any number of others beside it.
type Gate struct {
	mu      sync.Mutex
	taken   bool
	inside  sync.WaitGroup
	closing context.Context
	close   context.CancelFunc
}

// New returns an open gate.
func New() *Gate {
	g := &Gate{}
	g.closing, g.close = context.WithCancel(context.Background())
	return g
}

// Enter admits a caller, who must call leave. The context that it returns ends
// when the gate is closed.
func (g *Gate) Enter(ctx context.Context, sole bool) (inside context.Context, leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing.Err() != nil {
		return ctx, nil, ErrClosed
	}
	if sole && g.taken {
		return ctx, nil, ErrBusy
	}
	g.taken = g.taken || sole
	g.inside.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(g.closing, func() { cancel(ErrClosed) })
	return ctx, sync.OnceFunc(func() {
		stop()
		cancel(nil)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.taken = g.taken && !sole
		g.inside.Done()
	}), nil
}

// OnClose arranges for f to run, by itself, when Close is called.
func (g *Gate) OnClose(f func()) { context.AfterFunc(g.closing, f) }

// Close turns away new callers, cancels those inside, and waits for them to leave.
func (g *Gate) Close() {
	g.mu.Lock()
	g.close()
	g.mu.Unlock()
	g.inside.Wait()
}

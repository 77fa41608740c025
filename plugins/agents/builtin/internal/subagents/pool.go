package subagents

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

const defaultLimit = 5

// Pool runs a few jobs at once, and the rest in the order in which they came.
type Pool struct {
	mu      sync.Mutex
	free    int
	waiting []chan struct{}
}

// NewPool returns a pool for so many jobs at once, or for 5 if that is 0.
func NewPool(limit int) *Pool { return &Pool{free: cmp.Or(limit, defaultLimit)} }

// queue takes a place in the line at once, which a semaphore could do only from the
// job's own goroutine, in any order. The function that it returns must be called: it
// runs the job in its turn, unless ctx ends first.
func (p *Pool) queue() func(ctx context.Context, job func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	turn := make(chan struct{})
	p.waiting = append(p.waiting, turn)
	p.admit()
	return func(ctx context.Context, job func()) {
		defer p.leave(turn)
		select {
		case <-turn:
		case <-ctx.Done():
		}
		if ctx.Err() == nil {
			job()
		}
	}
}

func (p *Pool) leave(turn chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.waiting, turn); i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
		return
	}
	p.free++
	p.admit()
}

func (p *Pool) admit() {
	if p.free > 0 && len(p.waiting) > 0 {
		close(p.waiting[0])
		p.free, p.waiting = p.free-1, p.waiting[1:]
	}
}

package bridge

import (
	"context"
	"sync"
)

const (
	// Chunk is the most data that one event has.
	Chunk = 64 << 10
	// WriteWindow is the credit that a stream's unanswered writes may take.
	WriteWindow = 1 << 20
	leastCredit = 256
)

// Credit is what so many bytes take of a window. Its floor bounds the number of messages too.
func Credit(bytes int) int { return max(bytes, leastCredit) }

// Window holds a sender back while its receiver is behind.
type Window struct {
	size  int
	freed chan struct{}

	mu  sync.Mutex
	out int
}

// NewWindow returns a window for one sender at a time. A size of zero never fills.
func NewWindow(size int) *Window { return &Window{size: size, freed: make(chan struct{}, 1)} }

// Take waits for room. An empty window has room for any one message.
func (w *Window) Take(ctx context.Context, credit int) error {
	for ctx.Err() == nil {
		if w.TryTake(credit) {
			return nil
		}
		select {
		case <-w.freed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// TryTake is Take without the wait.
func (w *Window) TryTake(credit int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.size > 0 && w.out > 0 && w.out+credit > w.size {
		return false
	}
	w.out += credit
	return true
}

// Give returns credit, but no more than was taken.
func (w *Window) Give(credit int) {
	w.mu.Lock()
	w.out -= min(max(credit, 0), w.out)
	w.mu.Unlock()
	wake(w.freed)
}

func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Queue has what has arrived for one stream, so that the reader of a connection never
// waits for any. A [Window] keeps it short.
type Queue[T any] struct {
	added chan struct{}

	mu     sync.Mutex
	items  []T
	closed bool
}

// NewQueue returns a queue for one taker at a time.
func NewQueue[T any]() *Queue[T] { return &Queue[T]{added: make(chan struct{}, 1)} }

// Put adds an item, unless the queue is closed.
func (q *Queue[T]) Put(item T) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.items = append(q.items, item)
		wake(q.added)
	}
	return !q.closed
}

// Close has the queue take no more.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	wake(q.added)
}

// Next waits for an item. It fails once the queue is closed and empty.
func (q *Queue[T]) Next() (item T, ok bool) {
	for {
		q.mu.Lock()
		closed := q.closed
		if ok = len(q.items) > 0; ok {
			item, q.items[0] = q.items[0], item
			q.items = q.items[1:]
		}
		q.mu.Unlock()
		if ok || closed {
			return item, ok
		}
		<-q.added
	}
}

package frame

import (
	"errors"
	"iter"
	"sync"
)

const (
	// WindowSize is how much may be in flight on a stream, each way. Headers
	// count, so that empty frames cannot pile up.
	WindowSize = 512 << 10
	// creditStep spares a short command all Credit frames.
	creditStep = WindowSize / 4
)

// cost is so high for a part that each earns a Credit frame.
func (f Frame) cost() int {
	cost := headerSize + len(f.Payload)
	if f.Type == StdinPart || f.Type == StdoutPart {
		return max(cost, creditStep)
	}
	return cost
}

// Window is a sender's account of what the receiver has room for.
type Window struct {
	mu      sync.Mutex
	changed sync.Cond
	used    int
	closed  bool
}

// NewWindow returns a Window with all its room free.
func NewWindow() *Window {
	w := &Window{}
	w.changed.L = &w.mu
	return w
}

// Reserve waits for room for f. It reports false if there is none and the
// Window is closed.
func (w *Window) Reserve(f Frame) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.used+f.cost() > WindowSize {
		if w.closed {
			return false
		}
		w.changed.Wait()
	}
	w.used += f.cost()
	return true
}

// Cancel frees the room of a frame that will not be sent after all.
func (w *Window) Cancel(f Frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used -= f.cost()
	w.changed.Broadcast()
}

// Settle waits until the receiver has taken every part, or the Window is closed.
func (w *Window) Settle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.used >= creditStep && !w.closed {
		w.changed.Wait()
	}
}

// Grant takes a Credit frame.
func (w *Window) Grant(credit Frame) error {
	n, err := credit.Number()
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if uint64(n) > uint64(w.used) {
		return errors.New("credit was given for more than was sent")
	}
	w.used -= int(n)
	w.changed.Broadcast()
	return nil
}

// Close ends all waiting for room.
func (w *Window) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.changed.Broadcast()
}

// Inbox holds a stream's frames for its consumer, so that the one goroutine
// which reads the connection never waits for any of them.
type Inbox struct {
	mu      sync.Mutex
	changed sync.Cond
	queued  []byte // encoded frames
	used    int
	closed  bool
}

// NewInbox returns an empty Inbox.
func NewInbox() *Inbox {
	in := &Inbox{}
	in.changed.L = &in.mu
	return in
}

// Put copies f in. It fails if the sender has overrun its window.
func (in *Inbox) Put(f Frame) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.used+f.cost() > WindowSize {
		return errors.New("more was sent than the window allows")
	}
	in.used += f.cost()
	in.queued = f.appendTo(in.queued)
	in.changed.Signal()
	return nil
}

// Close lets Frames end once it has yielded what is queued.
func (in *Inbox) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.changed.Signal()
}

// Frames yields the frames in order, each valid until the next, and passes send
// the Credit frames that their consumption earns.
func (in *Inbox) Frames(send func(Frame)) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		owed := 0
		for batch := in.swap(nil); len(batch) > 0; batch = in.swap(batch) {
			for rest := batch; len(rest) > 0; {
				f, length := parseHeader(rest)
				f.Payload = rest[headerSize:][:length:length]
				rest = rest[headerSize+length:]
				if !yield(f) {
					return
				}
				if owed += f.cost(); owed >= creditStep {
					in.release(owed)
					send(Number(Credit, f.Stream, uint32(owed)))
					owed = 0
				}
			}
		}
	}
}

// swap waits for frames, and trades them for a buffer that is done with.
func (in *Inbox) swap(spent []byte) []byte {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queued) == 0 && !in.closed {
		in.changed.Wait()
	}
	batch := in.queued
	in.queued = spent[:0]
	return batch
}

func (in *Inbox) release(n int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.used -= n
}

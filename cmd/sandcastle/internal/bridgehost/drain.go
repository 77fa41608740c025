package bridgehost

import (
	"sync"
	"time"
)

// lull is how long a client may take between two steps of one job, as between an agent's
// end and the fetching of its work.
const lull = 5 * time.Second

// activity counts the runs and the requests that are going on. A tunnel is none, since it
// may be open for nothing.
type activity struct {
	mu    sync.Mutex
	open  int
	ended time.Time
}

func (a *activity) begin() (end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open++
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.open, a.ended = a.open-1, time.Now()
	}
}

func (a *activity) isOver() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.open == 0 && time.Since(a.ended) > lull
}

// Drain refuses new sessions, and returns when the clients are idle or its patience is over.
func (h *Host) Drain(patience time.Duration) {
	h.draining.Store(true)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && !h.activity.isOver(); {
		time.Sleep(20 * time.Millisecond)
	}
}

package core

import (
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

const progressStep = 2 * time.Second

// transfer reports the progress of one sync.
type transfer struct {
	record func(event.Event)
	out    bool

	mu    sync.Mutex
	bytes int64
	shown time.Time
	over  bool
}

func (t *transfer) moved(bytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bytes += int64(bytes); !t.over && time.Since(t.shown) >= progressStep {
		t.show()
	}
}

func (t *transfer) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.over = true
	t.show()
}

func (t *transfer) show() {
	t.record(event.Event{Kind: event.KindSync, Sync: &event.Sync{Out: t.out, Bytes: t.bytes, Done: t.over}})
	t.shown = time.Now()
}

package core

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

var errLingered = errors.New("the agent did not exit after its signal")

// agentClock stops an agent that says nothing, or that stays after its signal.
// At most one of its two timers runs at a time.
type agentClock struct {
	mu         sync.Mutex
	idle, exit *watchdog.Watch
	signalled  bool
	held       bool
}

func startAgentClock(ctx context.Context, idle, exit time.Duration) (context.Context, *agentClock) {
	c := &agentClock{}
	ctx, c.idle = timeout("waiting for output from the idle agent", "idle-timeout", idle).Start(ctx)
	ctx, c.exit = watchdog.Limit{After: exit, Cause: errLingered}.Paused(ctx)
	return ctx, c
}

// Write takes note that the agent has printed something.
func (c *agentClock) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.signalled && !c.held {
		c.idle.Touch()
	}
	return len(p), nil
}

// hold stops the idle timer while the host, not the agent, is taking its time.
func (c *agentClock) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = true
	c.idle.Pause()
}

// resume starts the timer that fits what the agent has said so far. A signal on
// an unfinished line can stop counting, when the sentence goes on.
func (c *agentClock) resume(signalled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !signalled {
		c.exit.Pause()
		c.idle.Touch()
	} else if !c.signalled {
		c.exit.Touch()
	}
	c.signalled, c.held = signalled, false
}

func (c *agentClock) stop() {
	c.exit.Stop()
	c.idle.Stop()
}

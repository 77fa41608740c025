package bridgehost

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

// waitingNotices is how many may wait for a client that does not read. More are dropped.
const waitingNotices = 64

// attachment is one connection's hold on a session. Its runs and tunnels end with it.
type attachment struct {
	lease      lease
	connection *connection
	alive      context.Context
	end        context.CancelCauseFunc
	notices    chan string

	box   *core.DetachedSandbox
	tools *tools.Set

	mu        sync.Mutex
	listeners map[uint16]net.Listener
}

// acquire gives the connection a hold on the session's sandbox.
func (c *connection) acquire(ctx context.Context, s *session, options core.AcquireOptions) (_ *attachment, err error) {
	a := &attachment{lease: s.lease, connection: c, notices: make(chan string, waitingNotices), listeners: map[uint16]net.Listener{}}
	a.alive, a.end = context.WithCancelCause(c.alive)
	c.working.Go(a.passOnNotices)
	options.Config, options.Trust, options.OnNotice = c.host.options.Config, c.host.options.Trust.Holds(ctx), a.notify
	options.WithholdKeys = true
	if a.box, err = core.Acquire(ctx, options); err != nil {
		a.end(err)
		return nil, err
	}
	if a.tools, err = tools.NewSet(a.box, tools.Options{}); err != nil {
		a.end(err)
		return nil, errors.Join(err, a.box.Close(ctx))
	}
	c.host.mu.Lock()
	s.attached = append(s.attached, a)
	c.host.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attached[s.id] = a
	return a, nil
}

func (a *attachment) close(cause error) error {
	a.end(cause)
	a.mu.Lock()
	for _, listener := range a.listeners {
		_ = listener.Close()
	}
	a.mu.Unlock()
	a.tools.Close()
	return a.box.Close(a.alive)
}

// notify never waits, since the sandbox's proxy calls it.
func (a *attachment) notify(text string) {
	select {
	case a.notices <- text:
	default:
	}
}

func (a *attachment) passOnNotices() {
	for {
		select {
		case text := <-a.notices:
			a.emit(bridge.Event{Kind: bridge.EventNotice, Text: text})
		case <-a.alive.Done():
			return
		}
	}
}

func (a *attachment) emit(event bridge.Event) {
	event.SandboxID, event.Timestamp = a.lease.id, time.Now().UTC()
	a.connection.send(event)
}

func (a *attachment) describe(t terms) bridge.Session {
	return bridge.Session{
		SandboxID: a.lease.id, Profile: t.Profile, Provider: a.box.Provider(), NetworkMode: string(a.box.NetworkMode()),
		Workspace: a.box.Workspace(), Home: a.box.Home(), LifetimeSeconds: t.LifetimeSeconds,
	}
}

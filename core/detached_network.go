package core

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// NetworkMode is the mode that the sandbox is kept to. It is empty if that is left to the provider.
func (s *DetachedSandbox) NetworkMode() NetworkMode { return s.network.plan.mode }

// Dial connects to a port of the sandbox's loopback, whatever its network mode. The
// connection outlives ctx, and has CloseWrite. If the provider has no tunnels, the
// refusal wraps [errors.ErrUnsupported].
func (s *DetachedSandbox) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	return reach(ctx, s, s.acquired.traits().GetTunnels(), "tunnels", func(ctx context.Context) (net.Conn, error) { return s.hold.Dial(ctx, port) })
}

// Listen is Dial the other way: it opens a port of the sandbox's 127.0.0.1, or any
// free one for 0, whose connections come to the caller.
func (s *DetachedSandbox) Listen(ctx context.Context, port uint16) (net.Listener, error) {
	return reach(ctx, s, s.acquired.traits().GetTunnels(), "tunnels", func(ctx context.Context) (net.Listener, error) { return s.hold.Listen(ctx, port) })
}

// Extend has the sandbox last at least so long from now, or as long as it can, and
// returns when it will end. If the provider has no lifetimes, the refusal wraps
// [errors.ErrUnsupported].
func (s *DetachedSandbox) Extend(ctx context.Context, lifetime time.Duration) (time.Time, error) {
	a := s.acquired
	return reach(ctx, s, a.traits().GetLifetimes(), "lifetimes", func(ctx context.Context) (time.Time, error) {
		end, err := a.request.sandbox.Extend(ctx, a.record.Options, a.ref(), lifetime)
		return end, a.blame(err)
	})
}

// reach makes a call that needs a capability of the provider's.
func reach[T any](ctx context.Context, s *DetachedSandbox, has bool, capability string, call func(context.Context) (T, error)) (none T, err error) {
	ctx, leave, err := s.gate.Enter(ctx, false)
	if err != nil {
		return none, fmt.Errorf("the sandbox: %w", err)
	}
	defer leave()
	if !has {
		return none, refusal.Errorf("the sandbox %s has no %s (%w): choose a provider that does", s.Provider(), capability, errors.ErrUnsupported)
	}
	return call(ctx)
}

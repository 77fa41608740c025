package core

import (
	"context"
	"net"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// NetworkMode is the mode that the sandbox is kept to. It is empty if that is left to the provider.
func (s *DetachedSandbox) NetworkMode() NetworkMode { return s.network.plan.mode }

// Dial connects to a port of the sandbox's loopback, whatever its network mode. The
// connection outlives ctx, and has CloseWrite. If the provider has no tunnels, the
// refusal wraps [errors.ErrUnsupported].
func (s *DetachedSandbox) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	return withCapability(ctx, s, s.acquired.traits().GetTunnels(), "has no tunnels", func(ctx context.Context) (net.Conn, error) { return s.hold.Dial(ctx, port) })
}

// Listen is Dial the other way: it opens a port of the sandbox's 127.0.0.1, or any
// free one for 0, whose connections come to the caller.
func (s *DetachedSandbox) Listen(ctx context.Context, port uint16) (net.Listener, error) {
	return withCapability(ctx, s, s.acquired.traits().GetTunnels(), "has no tunnels", func(ctx context.Context) (net.Listener, error) { return s.hold.Listen(ctx, port) })
}

// ExposePort returns where a port of the sandbox is reached. If the provider has no
// such addresses, the refusal wraps [errors.ErrUnsupported].
func (s *DetachedSandbox) ExposePort(ctx context.Context, port uint16) (sdk.Endpoint, error) {
	a := s.acquired
	return withCapability(ctx, s, a.traits().GetPorts(), "gives its ports no addresses", func(ctx context.Context) (sdk.Endpoint, error) {
		endpoint, err := a.request.sandbox.ExposePort(ctx, a.record.Options, a.ref(), port)
		return sdk.Endpoint{URL: endpoint.GetUrl(), Headers: endpoint.GetHeaders()}, a.blame(err)
	})
}

// openNetwork serves the proxy for as long as this connection lasts. The sandbox keeps
// the policy that it was made with, unless that was on another machine.
func (s *DetachedSandbox) openNetwork(ctx context.Context) error {
	a := s.acquired
	s.network.plan = a.request.networkPlan()
	if a.recorded {
		s.network.plan = planNetwork(NetworkMode(a.record.NetworkMode), a.record.AllowHosts, a.traits())
		if a.NetworkMode != "" && a.NetworkMode != s.network.plan.mode || len(a.AllowHosts) > 0 && !slices.Equal(a.request.AllowHosts, a.record.AllowHosts) {
			a.notify("the sandbox keeps the network mode and the allowed hosts that it was made with: for others, make a new one")
		}
	}
	s.network.reportTo(tellHindrances(a.notify, "allow it by making a sandbox with"))
	if err := s.network.open(ctx, s.hold.Box, a.env, a.notify); err != nil {
		return &SandboxError{Sandbox: s.Provider(), Err: err}
	}
	s.network.aim(a.env)
	return nil
}

package core

import (
	"context"
	"slices"
)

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

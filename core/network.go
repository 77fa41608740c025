package core

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/hostlist"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
)

// network is the host's side of a sandbox's network. The zero value serves nothing.
type network struct {
	plan networkPlan
	// gateway is nil unless the proxy is being served, on port.
	gateway *egress.Gateway
	port    int
	served  undoing

	mu sync.Mutex
	// report is nil while there is nobody to tell, and decisions wait.
	report     func(egress.Decision)
	waiting    []egress.Decision
	hindrances hindrances
}

// undoing is what must be undone, in the order in which it was done.
type undoing []func()

func (u *undoing) undo() {
	for _, undo := range slices.Backward(*u) {
		undo()
	}
	*u = nil
}

// open serves the proxy, if the plan has one. Close must follow, even if it fails.
// The user's variables for the sandbox may name proxies in place of the host's.
func (n *network) open(ctx context.Context, box *pluginhost.Box, given environment.Vars, warn func(string)) error {
	if !n.plan.proxied {
		return nil
	}
	listener, err := box.Listen(ctx, 0)
	if err != nil {
		return fmt.Errorf("opening a port for the proxy: %w", err)
	}
	n.gateway, n.port = n.newGateway(n.plan.policy(), given), listener.Addr().(*net.TCPAddr).Port
	n.served = append(n.served, n.gateway.Close, n.gateway.ServeProxy(listener))
	forwarded := map[uint16]bool{}
	for _, entry := range n.plan.allow {
		if !entry.Local() || forwarded[entry.Port] {
			continue
		}
		forwarded[entry.Port] = true
		if err := n.forward(ctx, box, entry.Target, &n.served); err != nil {
			warn(fmt.Sprintf("%s in the sandbox does not lead to the host's, since that port could not be opened there: %v", entry, err))
		}
	}
	return nil
}

func (n *network) newGateway(policy egress.Policy, given environment.Vars) *egress.Gateway {
	return egress.New(policy, egress.UpstreamOf(given, environment.Host()), n.decided)
}

// forward makes a port of the host's loopback the same port of the sandbox's.
func (n *network) forward(ctx context.Context, box *pluginhost.Box, target egress.Target, until *undoing) error {
	listener, err := box.Listen(ctx, target.Port)
	if err == nil {
		*until = append(*until, n.gateway.Forward(listener, target))
	}
	return err
}

// aim sets the variables that lead a command to the proxy.
func (n *network) aim(env environment.Vars) environment.Vars {
	if n.gateway != nil {
		egress.SetProxy(env, n.port)
	}
	return env
}

func (n *network) close() {
	n.served.undo()
	n.reportTo(nil)
}

func (n *network) decided(decision egress.Decision) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hindrances.add(decision, "allow it with") == "" && decision.Failure != nil {
		return // It is told once.
	}
	if n.report != nil {
		n.report(decision)
	} else if len(n.waiting) < hostlist.Max {
		n.waiting = append(n.waiting, decision)
	}
}

// reportTo changes who is told of decisions, one at a time. The last is told of no more.
func (n *network) reportTo(report func(egress.Decision)) (restore func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	last := n.report
	if n.report = report; report != nil {
		for _, decision := range n.waiting {
			report(decision)
		}
		n.waiting = nil
	}
	return func() { n.reportTo(last) }
}

// decided records a decision, and counts it in the result.
func (l *runLog) decided(decision egress.Decision) {
	if decision.Failure != nil {
		l.notice(unreached(decision))
		return
	}
	host := event.Host{Address: l.redact(decision.Target.String())}
	if refusal := decision.Refusal; refusal != nil {
		host.Refused, host.Reason, host.AllowWith = true, refusal.Reason, l.redact(refusal.Flag)
	}
	l.mu.Lock()
	l.result.Hosts, host.Count = hostlist.Count(l.result.Hosts, host)
	l.mu.Unlock()
	l.record(event.Event{Kind: event.KindNetwork, Host: &host})
}

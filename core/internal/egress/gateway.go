package egress

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// Behind a proxy, the host's own resolver may never answer.
	proxiedLookupTimeout = 2 * time.Second
)

// Policy is what a sandbox may reach.
type Policy struct {
	// Public lets it reach every public address, beside what is in Allow.
	Public bool
	Allow  List
	// Flag is what a user would type before an entry, to add that.
	Flag string
}

// Decision is the verdict on one connection or request.
type Decision struct {
	Target Target
	// Refusal is nil if it was allowed.
	Refusal *Refusal
	// Failure makes it no verdict, but the news that the host could not reach the target.
	Failure error
}

// Refusal is why a target may not be reached.
type Refusal struct {
	Target Target
	Reason string
	// Flag would allow it.
	Flag string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("Sandcastle refused %s: %s. The user can allow it with %s", r.Target, r.Reason, r.Flag)
}

// Gateway makes a sandbox's connections for it. It is safe for concurrent use.
type Gateway struct {
	policy   Policy
	granted  atomic.Pointer[List]
	upstream Upstream
	report   func(Decision)
	pool     *http.Transport

	lookUp       lookUp
	ownAddresses func() ([]netip.Addr, error)
	dial         func(ctx context.Context, network, address string) (net.Conn, error)
	// roots vouch for the user's proxy. Nil is the host's.
	roots *x509.CertPool
}

// New returns a gateway that tells report of each decision, before it acts on it.
func New(policy Policy, upstream Upstream, report func(Decision)) *Gateway {
	g := &Gateway{
		policy: policy, upstream: upstream, report: report,
		lookUp: rememberingLast(net.DefaultResolver.LookupNetIP), ownAddresses: interfaceAddresses, dial: new(net.Dialer).DialContext,
	}
	g.granted.Store(&policy.Allow)
	g.pool = g.newPool()
	return g
}

// Grant allows more than the policy does, in place of any earlier grant.
func (g *Gateway) Grant(more List) {
	g.granted.Store(new(slices.Concat(g.policy.Allow, more)))
	g.pool.CloseIdleConnections()
}

// Close drops the connections that are kept for reuse.
func (g *Gateway) Close() { g.pool.CloseIdleConnections() }

// route is a way to a target that has been allowed.
type route struct {
	scheme string
	target Target
	// addresses are those that were judged. No name is looked up a second time.
	addresses []netip.Addr
	// proxy, if it is set, is asked for the target by name instead.
	proxy *url.URL
}

// relayed reports whether a proxy is handed the requests themselves, and no tunnel is made.
func (r route) relayed() bool { return r.scheme == "http" && r.proxy != nil && speaksHTTP(r.proxy) }

// admit decides, and reports the decision. An error other than a [Refusal] is none.
func (g *Gateway) admit(ctx context.Context, scheme string, target Target) (route, error) {
	way := route{scheme: scheme, target: target, proxy: g.upstream.proxyFor(scheme, target)}
	refusal, err := g.decide(ctx, &way)
	if err != nil {
		return route{}, err
	}
	if g.report(Decision{Target: target, Refusal: refusal}); refusal != nil {
		return route{}, refusal
	}
	return way, nil
}

func (g *Gateway) decide(ctx context.Context, way *route) (*Refusal, error) {
	allow, target := *g.granted.Load(), way.target
	listed, service := allow.match(target)
	switch {
	case !listed && !g.policy.Public:
		// It is not even looked up, since a query is a message to whoever owns the name.
		return g.refuse(target, "it is not an allowed host", plainest(target)), nil
	case service && way.proxy != nil:
		return nil, nil
	}
	found, err := g.resolve(ctx, *way)
	if err != nil {
		return nil, err
	}
	ours, err := g.ownAddresses()
	if err != nil {
		return nil, fmt.Errorf("listing this machine's addresses: %w", err)
	}
	var refusal *Refusal
	for _, address := range found {
		address = address.Unmap()
		at, kind := Target{address.String(), target.Port}, classify(address, ours)
		reason := fmt.Sprintf("its address, %s, is %s", address, kind)
		switch guarded := kind == linkLocal || kind == reserved; {
		case kind == public || service && !guarded || allow.Has(at):
			way.addresses = append(way.addresses, address)
		case refusal != nil:
		case guarded:
			refusal = g.refuse(target, reason, at.String())
		default:
			refusal = g.refuse(target, reason, target.String())
		}
	}
	// A proxy chooses among the addresses itself, so all must pass.
	if len(way.addresses) == 0 || way.proxy != nil {
		return refusal, nil
	}
	return nil, nil
}

func (g *Gateway) refuse(target Target, reason, entry string) *Refusal {
	if strings.HasPrefix(entry, "[") {
		entry = "'" + entry + "'" // To a shell it is a pattern.
	}
	return &Refusal{Target: target, Reason: reason, Flag: g.policy.Flag + " " + entry}
}

// plainest is the entry that a user would write for a target that is probably public.
func plainest(target Target) string {
	if (target.Port == 80 || target.Port == 443) && strings.Contains(target.Host, ".") && !target.address().IsValid() {
		return target.Host
	}
	return target.String()
}

func (g *Gateway) resolve(ctx context.Context, way route) ([]netip.Addr, error) {
	host, limit := way.target.Host, dialTimeout
	switch address := way.target.address(); {
	case address.IsValid():
		return []netip.Addr{address}, nil
	case way.target.Local():
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	case way.proxy != nil:
		limit = proxiedLookupTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	found, err := g.lookUp(ctx, "ip", host)
	if way.proxy != nil {
		return found, nil // The proxy may know names that the host does not.
	}
	return found, err
}

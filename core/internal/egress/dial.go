package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// headStart is how long one address has before the next is tried beside it.
const headStart = 250 * time.Millisecond

// connect opens a connection to a target, if that is allowed.
func (g *Gateway) connect(ctx context.Context, target Target) (conn net.Conn, err error) {
	way, err := g.admit(ctx, "https", target)
	if err == nil {
		conn, err = g.follow(ctx, way)
	}
	g.reportFailure(ctx, target, err)
	return conn, err
}

func (g *Gateway) reportFailure(ctx context.Context, target Target, err error) {
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*Refusal)) {
		g.report(Decision{Target: target, Failure: err})
	}
}

func (g *Gateway) follow(ctx context.Context, way route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch {
	case way.relayed():
		return g.dialProxy(ctx, way.proxy)
	case way.proxy != nil:
		return g.dialThrough(ctx, way.proxy, way.target)
	}
	return g.dialAny(ctx, way)
}

// dialAny returns the first connection that any of a route's addresses gives.
func (g *Gateway) dialAny(ctx context.Context, way route) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	won, failed := make(chan net.Conn), make(chan error, len(way.addresses))
	attempt := func(address netip.Addr) {
		conn, err := g.dial(ctx, "tcp", netip.AddrPortFrom(address, way.target.Port).String())
		if err != nil {
			failed <- err
			return
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			conn.Close()
			failed <- ctx.Err()
		}
	}
	var first error
	for untried, open := way.addresses, len(way.addresses); open > 0; {
		var next <-chan time.Time
		if len(untried) > 0 {
			go attempt(untried[0])
			untried, next = untried[1:], time.After(headStart)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			first, open = cmp.Or(first, err), open-1
		case <-next:
		}
	}
	return nil, cmp.Or(first, errors.New("it has no address"))
}

type routeKey struct{}

// RoundTrip sends a request, if its URL is allowed. It follows no redirect.
func (g *Gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	target, err := TargetOf(r.URL)
	var way route
	if err == nil {
		way, err = g.admit(r.Context(), r.URL.Scheme, target)
		g.reportFailure(r.Context(), target, err)
	}
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	return g.pool.RoundTrip(r.WithContext(context.WithValue(r.Context(), routeKey{}, way)))
}

func (g *Gateway) newPool() *http.Transport {
	routeOf := func(ctx context.Context) route {
		way, _ := ctx.Value(routeKey{}).(route) // One with no address leads nowhere.
		return way
	}
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			if way := routeOf(r.Context()); way.relayed() {
				return &url.URL{Scheme: "http", User: way.proxy.User, Host: way.proxy.Host}, nil // Any TLS is follow's.
			}
			return nil, nil
		},
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := g.follow(ctx, routeOf(ctx))
			g.reportFailure(ctx, routeOf(ctx).target, err)
			return conn, err
		},
		DisableCompression: true, ForceAttemptHTTP2: true, TLSHandshakeTimeout: dialTimeout,
		MaxIdleConns: 64, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxHeaderBytes,
		// Else a connection that died while the host slept would take every retry too.
		HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
	}
}

package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
)

// ServeProxy is an HTTP proxy for a sandbox, until stop. It never opens TLS.
func (g *Gateway) ServeProxy(listener net.Listener) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	relay := &httputil.ReverseProxy{
		Transport: g, FlushInterval: -1, ErrorLog: Quiet,
		// A query that Go could not parse is passed on all the same.
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) { fail(w, r.URL.Host, err) },
	}
	stopServing := Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch target, err := targetOfRequest(r); {
		case err != nil:
			http.Error(w, fmt.Sprintf("Sandcastle's proxy cannot take %.200q: %v", r.RequestURI, err), http.StatusBadRequest)
		case r.Method == http.MethodConnect:
			// Not the request's context, which ends when a client has only finished sending.
			g.tunnel(ctx, w, target)
		default:
			_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 always can.
			relay.ServeHTTP(w, r)
		}
	}))
	return func() {
		cancel()
		stopServing()
	}
}

// targetOfRequest goes by the request line alone, and never by the Host header.
func targetOfRequest(r *http.Request) (Target, error) {
	if r.Method != http.MethodConnect {
		return TargetOf(r.URL)
	}
	target, err := parseTarget(r.RequestURI)
	if err == nil && target.Port == 0 {
		return Target{}, errors.New("it has no port")
	}
	return target, err
}

func (g *Gateway) tunnel(ctx context.Context, w http.ResponseWriter, target Target) {
	outer, err := g.connect(ctx, target)
	if err != nil {
		// What the client has sent ahead must not be read as another request.
		w.Header().Set("Connection", "close")
		fail(w, target.String(), err)
		return
	}
	inner, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		outer.Close()
		return
	}
	_, _ = io.WriteString(inner, "HTTP/1.1 200 Connection established\r\n\r\n") // The splice meets the same fault.
	splice(ctx, withUnread(inner, buffered.Reader), outer)
}

func fail(w http.ResponseWriter, host string, err error) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		http.Error(w, refusal.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("Sandcastle's proxy could not reach %s: %v", host, err), http.StatusBadGateway)
}

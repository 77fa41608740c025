package bridgehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
)

const (
	maxPorts           = 16
	maxPortConnections = 256

	keyHeader = "Sandcastle-Port-Key"
	// entrance takes a key in a browser's address, and gives a cookie for it.
	entrance = "/.sandcastle/enter"
	// ownCookies start so. A browser sends a host's cookies to all its ports.
	ownCookies = "sandcastle_port_"
)

type portKey struct {
	port     uint16
	name, ip string
}

// exposedPort serves a port of a sandbox on one of this machine's, and so on an origin
// of its own, to those who have its key.
type exposedPort struct {
	origin, key, cookie string
	token               string
	secure              bool
	proxy               *httputil.ReverseProxy
	server              *http.Server
}

func (c *connection) exposePort(ctx context.Context, p bridge.AtPort) (endpoint bridge.Endpoint, err error) {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return endpoint, err
	} else if p.Port == 0 {
		return endpoint, errNoPort
	}
	own, err := a.box.ExposePort(ctx, p.Port)
	endpoint = bridge.Endpoint{URL: own.URL, Headers: own.Headers}
	if errors.Is(err, errors.ErrUnsupported) {
		endpoint, err = c.exposeByTunnel(ctx, a, p.Port)
	}
	if err == nil {
		a.emit(bridge.Event{Kind: bridge.EventPort, Port: p.Port, URL: endpoint.URL})
	}
	return endpoint, err
}

func (c *connection) exposeByTunnel(ctx context.Context, a *attachment, port uint16) (endpoint bridge.Endpoint, err error) {
	if c.at.Forwarded {
		return endpoint, bridge.Errorf(bridge.CodeInvalid, "this client comes through a proxy or a forwarded port, which would not lead to an exposed one: connect to the server's own port")
	}
	trial, err := a.box.Listen(ctx, 0) // Whether there are tunnels, without troubling the port.
	if err != nil {
		return endpoint, err
	}
	_ = trial.Close()
	h, key := c.host, portKey{port, c.at.Name, c.at.IP.String()}
	err = h.with(ctx, a.lease, lockPatience, func(s *session) error {
		if err := context.Cause(a.alive); err != nil {
			return err
		}
		if s.ports[key] == nil {
			if len(s.ports) == maxPorts {
				return bridge.Errorf(bridge.CodeLimit, "the session has its limit of %d exposed ports: reach another with tunnel.dial", maxPorts)
			}
			exposed, err := h.expose(c.at, func(ctx context.Context) (net.Conn, error) { return h.dial(ctx, s, port) })
			if err != nil {
				return err
			}
			s.ports[key] = exposed
		}
		e := s.ports[key]
		endpoint = bridge.Endpoint{URL: e.origin + "/", Headers: map[string]string{keyHeader: e.key}, BrowserURL: e.origin + entrance + "?key=" + e.key}
		return nil
	})
	return endpoint, err
}

// dial goes through whichever client is attached. With none, nothing runs in the sandbox.
func (h *Host) dial(ctx context.Context, s *session, port uint16) (net.Conn, error) {
	h.mu.Lock()
	attached := slices.Clone(s.attached)
	h.mu.Unlock()
	if len(attached) == 0 {
		return nil, errors.New("no client is attached to its session")
	}
	return attached[len(attached)-1].box.Dial(ctx, port)
}

func (h *Host) expose(at Address, dial func(context.Context) (net.Conn, error)) (*exposedPort, error) {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: at.IP})
	if err != nil {
		return nil, fmt.Errorf("opening a port on the server: %w", err)
	}
	listener, scheme, port := netutil.LimitListener(tcp, maxPortConnections), "http", strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port)
	if h.options.TLS != nil {
		listener, scheme = tls.NewListener(listener, h.options.TLS), "https"
	}
	e := &exposedPort{
		origin: scheme + "://" + net.JoinHostPort(at.Name, port), key: rand.Text(), cookie: ownCookies + port,
		token: h.options.Token, secure: h.options.TLS != nil,
	}
	quiet := log.New(io.Discard, "", 0)
	e.proxy = &httputil.ReverseProxy{
		Rewrite: e.rewrite, ModifyResponse: dropOwnCookies, ErrorLog: quiet, FlushInterval: -1,
		Transport: &http.Transport{
			DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 1 << 20,
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "the sandbox did not answer: "+err.Error(), http.StatusBadGateway)
		},
	}
	e.server = &http.Server{Handler: e, ErrorLog: quiet, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go e.server.Serve(listener) //nolint:errcheck // It ends with the session.
	return e, nil
}

func (s *session) closePorts() {
	for _, e := range s.ports {
		_ = e.server.Close()
	}
	clear(s.ports)
}

func (e *exposedPort) opensWith(key string) bool {
	return subtle.ConstantTimeCompare([]byte(key), []byte(e.key)) == 1
}

func (e *exposedPort) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	hasCookie := slices.ContainsFunc(r.CookiesNamed(e.cookie), func(c *http.Cookie) bool { return e.opensWith(c.Value) })
	switch {
	case r.URL.Path == entrance && e.opensWith(r.URL.Query().Get("key")):
		http.SetCookie(w, &http.Cookie{Name: e.cookie, Value: e.key, Path: "/", HttpOnly: true, Secure: e.secure, SameSite: http.SameSiteLaxMode})
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, "/", http.StatusSeeOther)
	// Another sandbox's page is on the same site, so its requests come with the cookie too.
	case e.opensWith(r.Header.Get(keyHeader)), hasCookie && cmp.Or(r.Header.Get("Origin"), e.origin) == e.origin:
		e.proxy.ServeHTTP(w, r)
	default:
		http.Error(w, "this port needs its key: use the headers or the browserUrl that port.expose gave", http.StatusUnauthorized)
	}
}

// rewrite keeps the server's secrets from the sandbox, even if a client sends them along.
func (e *exposedPort) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host = "http", "sandbox"
	r.SetXForwarded()
	header := r.Out.Header
	cookies := slices.DeleteFunc(strings.Split(strings.Join(header.Values("Cookie"), ";"), ";"), isOwnCookie)
	if header.Set("Cookie", strings.TrimSpace(strings.Join(cookies, ";"))); header.Get("Cookie") == "" {
		header.Del("Cookie")
	}
	header.Del(keyHeader)
	for name, values := range header {
		if e.token != "" && strings.Contains(strings.Join(values, ","), e.token) {
			delete(header, name)
		}
	}
}

func dropOwnCookies(response *http.Response) error {
	response.Header["Set-Cookie"] = slices.DeleteFunc(response.Header["Set-Cookie"], isOwnCookie)
	return nil
}

// isOwnCookie also knows one with no name, whose value a browser sends back as if it had that one.
func isOwnCookie(cookie string) bool {
	return strings.HasPrefix(strings.TrimLeft(cookie, " \t="), ownCookies)
}

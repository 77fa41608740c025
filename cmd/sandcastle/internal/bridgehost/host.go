// Package bridgehost is the server's end of the bridge: it lends this machine's
// sandboxes to clients, over any transport.
package bridgehost

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
)

const maxConnections = 256

var errStopping = errors.New("the server is stopping")

// Options describe a Host.
type Options struct {
	// Config is Dir's, and has the profiles. Hosts of one config's folder share their sessions.
	Dir    string
	Config *core.Config
	Trust  clientrules.Trust
	// Token is the server's, which is kept from exposed ports. They are served with TLS, if that is set.
	Token string
	TLS   *tls.Config
	// Warn gets what went wrong with no client to tell.
	Warn func(text string)
}

// Host serves the bridge. It checks no token, Host or Origin: whoever mounts it does.
type Host struct {
	options Options
	shelf   shelf
	running context.Context
	stop    context.CancelCauseFunc
	working sync.WaitGroup
	// sweepSoon tells the collector that a session's end has moved.
	sweepSoon chan struct{}
	// admitting is held from counting the sessions until a new one is among them.
	admitting sync.Mutex
	draining  atomic.Bool
	activity  activity

	mu          sync.Mutex
	connections int
	sessions    map[lease]*session
}

// New starts to collect abandoned sessions, also those of servers that have died.
func New(options Options) *Host {
	h := &Host{options: options, sweepSoon: make(chan struct{}, 1), sessions: map[lease]*session{}}
	h.running, h.stop = context.WithCancelCause(context.Background())
	var err error
	if h.shelf, err = shelfFor(options.Config.Folder()); err != nil {
		h.stop(err) // Each client is told, and the rest of the server can do without.
	}
	h.working.Go(h.collect)
	return h
}

// Close ends the connections and their runs. Sessions stay, for a later server.
func (h *Host) Close() {
	h.mu.Lock()
	h.stop(errStopping)
	h.mu.Unlock()
	h.working.Wait()
	for _, s := range h.sessions {
		s.closePorts()
	}
}

// Address is how a client has reached this machine, and so how it can reach an exposed port.
type Address struct {
	// Name is the host in the client's URL, and IP the address that took its connection.
	Name string
	IP   net.IP
	// Forwarded is set if the client asked for another port than the server's, so that
	// something between them carries that one alone.
	Forwarded bool
}

// ServeHTTP speaks the bridge over a WebSocket.
func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	offered := strings.FieldsFunc(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	if !slices.Contains(offered, bridge.Subprotocol) && slices.ContainsFunc(offered, func(name string) bool { return strings.HasPrefix(name, "sandcastle.bridge.") }) {
		http.Error(w, "this server speaks only "+bridge.Subprotocol+": use the same Sandcastle at both ends", http.StatusBadRequest)
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{bridge.Subprotocol}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered.
	}
	h.Serve(r.Context(), bridge.OverWebSocket(conn), addressOf(r))
}

func addressOf(r *http.Request) Address {
	asked, usual := url.URL{Host: r.Host}, "80"
	if r.TLS != nil {
		usual = "443"
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok {
		return Address{Forwarded: true}
	}
	return Address{Name: asked.Hostname(), IP: local.IP, Forwarded: cmp.Or(asked.Port(), usual) != strconv.Itoa(local.Port)}
}

// Serve answers one client until it leaves or ctx or the host ends, and closes the transport.
func (h *Host) Serve(ctx context.Context, transport bridge.Transport, at Address) {
	if err := h.admit(); err != nil {
		transport.Close(err.Error())
		return
	}
	defer h.working.Done()
	c := newConnection(h, transport, at)
	defer context.AfterFunc(ctx, func() { c.end(errStopping) })()
	c.serve()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.connections--
}

func (h *Host) admit() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.running.Err() != nil {
		return context.Cause(h.running)
	}
	if h.connections == maxConnections {
		return bridge.Errorf(bridge.CodeLimit, "the server has its limit of %d bridge connections: close one", maxConnections)
	}
	h.connections++
	h.working.Add(1)
	return nil
}

package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// bearerProtocol, followed by the token in unpadded base64url, is the subprotocol in which a
// browser's WebSocket carries it. A handler must never choose that one: it would be sent back.
const bearerProtocol = "sandcastle.bearer."

// guard decides who is answered. It knows no cookie: those are shared by all ports of a host,
// and a sandbox may serve a page on one.
type guard struct {
	token          [sha256.Size]byte
	hosts, origins []string
}

func newGuard(o Options) (*guard, error) {
	g := &guard{token: sha256.Sum256([]byte(o.Token)), hosts: []string{"localhost"}}
	for _, host := range o.Hosts {
		if host == "" || strings.ContainsAny(host, "/*@ ") {
			return nil, refusal.Errorf("--accept-host %.100q is no host: give one name, such as box.example.com", host)
		}
		g.hosts = append(g.hosts, hostname(host))
	}
	for _, given := range o.Origins {
		origin := strings.TrimSuffix(strings.ToLower(given), "/")
		u, err := url.Parse(origin)
		if err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
			return nil, refusal.Errorf("--accept-origin %.100q is no origin: give one scheme, host and port, such as http://localhost:5173", given)
		}
		// A browser leaves the usual port out.
		g.origins = append(g.origins, strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]))
	}
	return g, checkToken(o.Token)
}

// hostname drops the port, which a tunnel or a proxy changes.
func hostname(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.String()
	}
	return strings.ToLower((&url.URL{Host: host}).Hostname())
}

// checkPlace keeps out other sites' pages, also those whose name has been pointed at this machine.
func (g *guard) checkPlace(answer http.Header, r *http.Request) *statusError {
	if !g.acceptsHost(r) {
		return errorf(http.StatusForbidden, "the Host %.100q is not this server's: if it should be, start it with --accept-host", r.Host)
	}
	for _, origin := range r.Header.Values("Origin") {
		// A proxy may have taken TLS off.
		own := strings.EqualFold(origin, "https://"+r.Host) || r.TLS == nil && strings.EqualFold(origin, "http://"+r.Host)
		if !own && !slices.Contains(g.origins, origin) {
			return errorf(http.StatusForbidden, "pages from %.100q may not use this server: if they should, start it with --accept-origin", origin)
		}
	}
	if origin := r.Header.Get("Origin"); slices.Contains(g.origins, origin) {
		answer.Set("Access-Control-Allow-Origin", origin)
		answer.Set("Access-Control-Expose-Headers", "Location, Retry-After")
		answer.Set("Vary", "Origin")
	}
	return nil
}

func (g *guard) acceptsHost(r *http.Request) bool {
	name := hostname(r.Host)
	if address, err := netip.ParseAddr(name); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if address.IsLoopback() || local != nil && address == local.AddrPort().Addr().Unmap() {
			return true
		}
	}
	return slices.Contains(g.hosts, name)
}

func (g *guard) checkToken(r *http.Request) *statusError {
	token := tokenOf(r)
	if token == "" {
		return errorf(http.StatusUnauthorized, "there is no token: send the server's in the header `Authorization: Bearer TOKEN`")
	}
	// Digests, so that not even the length shows in the time.
	if given := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(given[:], g.token[:]) != 1 {
		return errorf(http.StatusUnauthorized, "the token is wrong: `sandcastle serve` says where the right one is when it starts")
	}
	return nil
}

func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for protocol := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if encoded, found := strings.CutPrefix(strings.TrimSpace(protocol), bearerProtocol); found {
			token, _ := base64.RawURLEncoding.DecodeString(encoded) // What is left of a bad one is wrong.
			return string(token)
		}
	}
	return ""
}

// isPreflight reports a browser's question whether it may send a token, which reaches no route.
func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Origin") != "" && r.Header.Get("Access-Control-Request-Method") != ""
}

func allowRequests(w http.ResponseWriter) {
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, Last-Event-ID")
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}

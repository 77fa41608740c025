// Package broker lets a sandbox use a key that it does not have. The sandbox sends
// plain HTTP with a placeholder, and the host sends it on with the key.
package broker

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
)

// A shorter key is a word, such as a local server asks for, which a model may well say.
const shortestHidden = 12

// Broker is the way to one API. Add its keys before it serves.
type Broker struct {
	upstream  *url.URL
	transport http.RoundTripper
	keys      []key
	secrets   []string
	hider     *redact.Redactor
}

type key struct {
	value, placeholder string
	headers            []string
}

// New returns a broker for the API at a base URL. The transport must follow no redirect.
func New(upstream *url.URL, transport http.RoundTripper) *Broker {
	return &Broker{upstream: upstream, transport: transport}
}

// Add returns a new placeholder, which stands for the key in those headers. If the key
// starts with prefix, so does the placeholder.
func (b *Broker) Add(value, prefix string, headers []string) (placeholder string) {
	if value = strings.TrimSpace(value); strings.HasPrefix(value, prefix) {
		placeholder = prefix
	}
	placeholder += "sandcastle-placeholder-" + rand.Text()
	b.keys = append(b.keys, key{value, placeholder, headers})
	if len(value) >= shortestHidden {
		b.secrets = append(b.secrets, value)
		b.hider = redact.New(b.secrets)
	}
	return placeholder
}

// URL is the base URL for a client that finds the broker at an address.
func (b *Broker) URL(address string) string {
	local := *b.upstream
	local.Scheme, local.Host = "http", address
	return local.String()
}

func (b *Broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect || r.Method == http.MethodTrace:
		http.Error(w, "Sandcastle's key broker takes no "+r.Method, http.StatusMethodNotAllowed)
		return
	case !b.covers(r.URL):
		http.Error(w, "Sandcastle's key broker serves only paths under the API's base URL", http.StatusNotFound)
		return
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		// Its frames could carry the key back unseen. This answer makes a client fall back at once.
		http.Error(w, "Sandcastle's key broker carries no WebSocket", http.StatusUpgradeRequired)
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 always can.
	reply := &hidingWriter{ResponseWriter: w, hider: b.hider, body: b.hider.Stream()}
	relay := httputil.ReverseProxy{
		Transport: b.transport, FlushInterval: -1, ErrorLog: egress.Quiet,
		Rewrite: b.rewrite, ModifyResponse: vet, ErrorHandler: b.fail,
	}
	relay.ServeHTTP(reply, r)
	reply.finish()
}

// covers keeps the key from the other tenants of a gateway, which are told apart by path.
func (b *Broker) covers(u *url.URL) bool {
	// Clients disagree on whether a base URL has the version.
	base := strings.TrimSuffix(strings.TrimRight(b.upstream.EscapedPath(), "/"), "/v1")
	climbs := slices.ContainsFunc(strings.Split(u.Path, "/"), func(segment string) bool { return strings.HasPrefix(segment, "..") })
	return u.Opaque == "" && strings.HasPrefix(u.EscapedPath()+"/", base+"/") && (base == "" || !climbs && !strings.ContainsAny(u.Path, `\%`))
}

func (b *Broker) rewrite(r *httputil.ProxyRequest) {
	out := r.Out
	out.URL.Scheme, out.URL.Host, out.URL.RawQuery, out.Host = b.upstream.Scheme, b.upstream.Host, r.In.URL.RawQuery, ""
	// An echo of the key is found only in a reply that is plain and whole.
	out.Header.Set("Accept-Encoding", "identity")
	for _, name := range []string{"Range", "Upgrade", "Connection"} {
		out.Header.Del(name)
	}
	for _, key := range b.keys {
		for _, name := range key.headers {
			sent := out.Header.Get(name)
			token := strings.TrimPrefix(sent, "Bearer ")
			if subtle.ConstantTimeCompare([]byte(token), []byte(key.placeholder)) == 1 {
				out.Header.Set(name, strings.TrimSuffix(sent, token)+key.value)
			}
		}
	}
}

func vet(response *http.Response) error {
	if !strings.EqualFold(cmp.Or(strings.Join(response.Header.Values("Content-Encoding"), ","), "identity"), "identity") {
		return errors.New("it compressed its reply, though asked not to")
	}
	response.Header.Del("Content-Length") // Hiding a key changes it.
	return nil
}

func (b *Broker) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if refusal, ok := errors.AsType[*egress.Refusal](err); ok {
		http.Error(w, refusal.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("Sandcastle's key broker got no answer from %s, on the host: %v. "+
		"For a server that only the sandbox can reach, pass --key-broker=false", b.upstream.Host, err), http.StatusBadGateway)
}

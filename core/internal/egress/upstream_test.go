package egress

import (
	"bufio"
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// join leads a proxy's client to the server for a target, which is one of the test's own.
func join(t *testing.T, client net.Conn, server *httptest.Server) {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Errorf("no server for that target: %v", err)
		return
	}
	splice(context.Background(), client, conn)
}

// secureProxy offers HTTP/2, as many that have TLS do.
func secureProxy(t *testing.T, sites map[string]*httptest.Server) string {
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic bWU6c2VzYW1l":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method == http.MethodConnect:
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			join(t, conn, sites[r.RequestURI])
		default:
			sites[r.URL.Host+":80"].Config.Handler.ServeHTTP(w, r)
		}
	}))
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

// socksProxy speaks as much of RFC 1928 and 1929 as takes a password and a name.
func socksProxy(t *testing.T, sites map[string]*httptest.Server) string {
	serve := func(conn net.Conn) {
		defer conn.Close()
		in := bufio.NewReader(conn)
		take := func(n int) []byte {
			data := make([]byte, n)
			_, _ = io.ReadFull(in, data)
			return data
		}
		textAfter := func(skipped int) string { return string(take(int(take(skipped + 1)[skipped]))) }
		textAfter(1)
		fmt.Fprint(conn, "\x05\x02")
		if textAfter(1)+":"+textAfter(0) != "me:sesame" {
			fmt.Fprint(conn, "\x01\x01")
			return
		}
		fmt.Fprint(conn, "\x01\x00")
		name, port := textAfter(4), take(2)
		fmt.Fprint(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		join(t, conn, sites[fmt.Sprintf("%s:%d", name, int(port[0])<<8|int(port[1]))])
	}
	listener := listen(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

func TestEachKindOfProxyCarriesEachKindOfRequest(t *testing.T) {
	greet := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	plain, secure := httptest.NewServer(greet), httptest.NewTLSServer(greet)
	defer plain.Close()
	defer secure.Close()
	roots := x509.NewCertPool()
	roots.AddCert(secure.Certificate())
	sites := map[string]*httptest.Server{"a.test:80": plain, "a.test:443": secure}
	overTLS, socks := secureProxy(t, sites), socksProxy(t, sites)

	for via, want := range map[string]string{
		"https://me:sesame@" + overTLS: "hello", "socks5://me:sesame@" + socks: "hello", "socks5h://me:sesame@" + socks: "hello",
		"https://me:barley@" + overTLS: "407", "socks5://me:barley@" + socks: "authentication failed", "socks4://me:barley@" + socks: "must start with",
	} {
		g := New(Policy{Allow: listOf(t, "a.test:80", "a.test:443")}, UpstreamOf(nil, map[string]string{"ALL_PROXY": via}), func(Decision) {})
		g.roots, g.pool.TLSClientConfig = roots, secure.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
		g.pool.TLSClientConfig.ServerName = secure.Certificate().DNSNames[0]
		listener := listen(t)
		stop := g.ServeProxy(listener)
		const rest = " HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n\r\n"
		for _, request := range []string{"GET http://a.test/", "GET https://a.test/", "CONNECT a.test:80 HTTP/1.1\r\n\r\nGET /"} {
			if got := converse(t, listener.Addr().String(), request+rest, false); !strings.Contains(got, want) || strings.Contains(got, "barley") {
				t.Errorf("%q through %s: got %q, want %q", request, via, got, want)
			}
		}
		stop()
		g.Close()
	}
}

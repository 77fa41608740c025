package egress

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// serveProxy returns the proxy's address.
func serveProxy(t *testing.T, upstream Upstream, allow ...string) string {
	g, listener := New(Policy{Allow: listOf(t, allow...), Flag: "--allow-host"}, upstream, func(Decision) {}), listen(t)
	t.Cleanup(g.Close)
	t.Cleanup(g.ServeProxy(listener))
	return listener.Addr().String()
}

// converse sends all at once, ends its side if it is told to, and reads to the end.
func converse(t *testing.T, address, text string, end bool) string {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if fmt.Fprint(conn, text); end {
		_ = closeWrite(conn)
	}
	reply, err := io.ReadAll(conn)
	if err != nil {
		t.Fatalf("after %q: %v", reply, err)
	}
	return string(reply)
}

// shouter answers only once its client has finished.
func shouter(t *testing.T) string {
	listener := listen(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			heard, _ := io.ReadAll(conn)
			fmt.Fprint(conn, strings.ToUpper(string(heard)))
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestATunnelCarriesEarlyBytesAndAHalfClose(t *testing.T) {
	server, words := shouter(t), strings.Repeat("hello", 100_000)
	got := converse(t, serveProxy(t, Upstream{}, server), "CONNECT "+server+" HTTP/1.1\r\n\r\n"+words, true)
	if got != "HTTP/1.1 200 Connection established\r\n\r\n"+strings.ToUpper(words) {
		t.Errorf("got %d bytes: %.100q", len(got), got)
	}
}

func TestAForwardedPortCarriesAnyProtocol(t *testing.T) {
	server, listener := shouter(t), listen(t)
	defer New(Policy{Allow: listOf(t, server)}, Upstream{}, func(Decision) {}).Forward(listener, targetOf(t, server))()
	if got := converse(t, listener.Addr().String(), "hello", true); got != "HELLO" {
		t.Errorf("got %q", got)
	}
}

func TestPlainRequests(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "served %s%s to [%s%s]", r.Host, r.RequestURI, r.Header.Get("Proxy-Authorization"), r.Header.Get("X-Forwarded-For"))
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	proxy := serveProxy(t, Upstream{}, host)
	for line, want := range map[string]string{
		"GET " + server.URL + "/a%2Fb?c;d=%": "served " + host + "/a%2Fb?c;d=% to []",
		"GET http://a.test/":                 "refused a.test:80: it is not an allowed host. The user can allow it with --allow-host a.test\n",
		"GET http://" + host + "@a.test:81/": "--allow-host a.test:81",
		"CONNECT a.test:443":                 "403 Forbidden",
		"CONNECT a.test":                     "no port",
		"CONNECT 0x7f.1:80":                  "four decimal",
		"GET /":                              "400 Bad Request",
		"GET ftp://" + host + "/":            "400 Bad Request",
	} {
		got := converse(t, proxy, line+" HTTP/1.1\r\nHost: "+host+"\r\nProxy-Authorization: x\r\nConnection: close\r\n\r\n", false)
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestTheHostsProxyGetsItsPasswordAndTheSandboxDoesNot(t *testing.T) {
	theirs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:sesame")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\nled to %s", r.RequestURI)
	}))
	defer theirs.Close()
	for password, want := range map[string]string{"sesame": "led to ", "barley": "407"} {
		via := url.URL{Scheme: "http", Host: theirs.Listener.Addr().String(), User: url.UserPassword("me", password)}
		proxy := serveProxy(t, UpstreamOf(nil, map[string]string{"ALL_PROXY": via.String()}), "a.test:443", "a.test:80")
		for _, line := range []string{"CONNECT a.test:443", "GET http://a.test/x"} {
			got := converse(t, proxy, line+" HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n\r\n", false)
			if !strings.Contains(got, want) || strings.Contains(got, password) {
				t.Errorf("%s with %s: %q", line, password, got)
			}
		}
	}
}

func TestStoppingEndsOpenTunnels(t *testing.T) {
	server, listener := shouter(t), listen(t)
	stop := New(Policy{Allow: listOf(t, server)}, Upstream{}, func(Decision) {}).ServeProxy(listener)
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\n", server)
	reader := bufio.NewReader(conn)
	if line, _ := reader.ReadString('\n'); !strings.Contains(line, "200") {
		t.Fatal(line)
	}
	stop()
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the tunnel stays open: %v", err)
	}
}

// FuzzRequest dials nothing. Whatever is asked, only the listed name's address would be.
func FuzzRequest(f *testing.F) {
	for _, line := range []string{
		"CONNECT a.test:443", "CONNECT A.TEST.:443", "CONNECT [::1]:443", "CONNECT a.test:443@b.test:443", "CONNECT /a.test:443",
		"GET http://a.test/", "GET http://a.test:80@b.test/", "GET http://b.test#@a.test", "GET http://a%2etest/", "GET https://a.test:0443/", "GET http:a.test", "OPTIONS *",
	} {
		f.Add(line + " HTTP/1.1\r\nHost: a.test\r\n\r\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		target, err := targetOfRequest(request)
		if err != nil {
			return
		}
		if again := targetOf(t, target.String()); again != target || target.Port == 0 || strings.ContainsAny(target.Host, " \r\n/@%'\"$`;\\") {
			t.Fatalf("%#v is read back as %#v", target, again)
		}
		got := onPaper(Policy{Allow: listOf(t, "a.test")}, Upstream{}, "1.1.1.1").try(t, target.String())
		named := strings.EqualFold(strings.TrimSuffix(request.URL.Hostname(), "."), "a.test")
		if dialled := got == fmt.Sprintf("dialled 1.1.1.1:%d.", target.Port); dialled != named || !dialled && !strings.Contains(got, "refused") {
			t.Fatalf("%q: %s", request.RequestURI, got)
		}
	})
}

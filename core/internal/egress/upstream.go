package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

// Upstream is the user's own proxies. The zero value is none.
type Upstream struct {
	choose func(*url.URL) (*url.URL, error)
}

// UpstreamOf reads the usual variables. A proxy that was given for the sandbox wins over
// the host's, but only the host can exempt a name.
func UpstreamOf(given, host map[string]string) Upstream {
	choose := func(name string) string {
		return cmp.Or(inEitherCase(given, name), inEitherCase(given, "ALL_PROXY"), inEitherCase(host, name), inEitherCase(host, "ALL_PROXY"))
	}
	config := httpproxy.Config{HTTPProxy: choose("HTTP_PROXY"), HTTPSProxy: choose("HTTPS_PROXY"), NoProxy: inEitherCase(host, "NO_PROXY")}
	return Upstream{config.ProxyFunc()}
}

// proxyFor is nil if the target is dialled directly.
func (u Upstream) proxyFor(scheme string, target Target) *url.URL {
	if u.choose == nil {
		return nil
	}
	chosen, _ := u.choose(&url.URL{Scheme: scheme, Host: target.String()}) // It fails only under CGI.
	return chosen
}

// dialThrough asks one of the user's proxies for a connection. No error has its password.
func (g *Gateway) dialThrough(ctx context.Context, via *url.URL, target Target) (conn net.Conn, err error) {
	switch {
	case speaksHTTP(via):
		conn, err = g.dialByConnect(ctx, via, target)
	case via.Scheme == "socks5" || via.Scheme == "socks5h":
		var dialer proxy.Dialer
		if dialer, err = proxy.FromURL(via, proxy.Direct); err == nil {
			conn, err = dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", target.String())
		}
	default:
		err = errors.New("its address must start with http://, https:// or socks5://")
	}
	if err != nil {
		return nil, fmt.Errorf("the host's proxy: %w", err)
	}
	return conn, nil
}

func speaksHTTP(via *url.URL) bool { return defaultPorts[via.Scheme] != 0 }

// dialProxy offers no HTTP/2, since all that is said to a proxy is in HTTP/1.
func (g *Gateway) dialProxy(ctx context.Context, via *url.URL) (net.Conn, error) {
	conn, err := g.dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), via.Scheme)))
	if err != nil || via.Scheme == "http" {
		return conn, err
	}
	secured := tls.Client(conn, &tls.Config{ServerName: via.Hostname(), RootCAs: g.roots})
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

func (g *Gateway) dialByConnect(ctx context.Context, via *url.URL, target Target) (net.Conn, error) {
	conn, err := g.dialProxy(ctx, via)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxHeaderBytes))
	var response *http.Response
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(reader, request) //nolint:bodyclose // The body is the connection.
	}
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return withUnread(conn, reader), nil
}

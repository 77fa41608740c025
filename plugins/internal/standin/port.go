package standin

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
)

// Publish returns a URL that leads to a port of the machine. If header is not
// empty, a request must carry it with that value.
func (m *Machine) Publish(port int, header, value string) string {
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "machine" },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func() {
				defer theirs.Close()
				_ = m.run(context.Background(), theirs, theirs, `exec 3<>"/dev/tcp/127.0.0.1/$1" && { cat <&0 >&3 & cat <&3; }`, strconv.Itoa(port))
			}()
			return ours, nil
		}},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if header != "" && r.Header.Get(header) != value {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	m.cloud.t.Cleanup(server.Close)
	return server.URL + "/"
}

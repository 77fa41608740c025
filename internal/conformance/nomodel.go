package conformance

import (
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// noModel is a server on loopback that refuses every key. An agent provider gets it
// as its endpoints and as its proxy, so that one which calls a model itself reaches none.
type noModel struct {
	*http.Server
	url string
}

func listenAsNoModel() (*noModel, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // An answer that comes before the request's end looks like a broken connection.
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, `{"type":"error","error":{"type":"authentication_error","message":"the conformance suite has no model"}}`)
	})}
	go func() { _ = server.Serve(listener) }() // It returns when it is closed.
	return &noModel{Server: server, url: "http://" + listener.Addr().String()}, nil
}

// asProxy returns env, or this process's if that is nil, with m for its proxy.
func (m *noModel) asProxy(env map[string]string) map[string]string {
	if env = maps.Clone(env); env == nil {
		env = map[string]string{}
		for _, entry := range os.Environ() {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
	}
	for name, value := range map[string]string{"HTTP_PROXY": m.url, "HTTPS_PROXY": m.url, "NO_PROXY": "localhost,127.0.0.1,::1"} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	return env
}

func listenOnLoopback() (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}

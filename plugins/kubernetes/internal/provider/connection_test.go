package provider

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// throughProxy puts a proxy before the cluster. The result cuts its connections.
func (w *world) throughProxy(webSockets bool) (cut func()) {
	server, err := url.Parse(w.Server)
	must(w.t, err)
	authority, err := os.ReadFile(w.Authority)
	must(w.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	forward := httputil.NewSingleHostReverseProxy(server)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	w.t.Cleanup(transport.CloseIdleConnections)
	forward.Transport, forward.ErrorLog = transport, log.New(io.Discard, "", 0)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if !webSockets && request.Header.Get("Upgrade") == "websocket" {
			http.Error(out, "no WebSockets here", http.StatusBadRequest)
			return
		}
		forward.ServeHTTP(out, request)
	}))
	var connections sync.Map
	proxy.Config.ConnState = func(c net.Conn, _ http.ConnState) { connections.Store(c, true) }
	proxy.StartTLS()
	w.t.Cleanup(proxy.Close)
	w.Server = proxy.URL
	w.Authority = write(w.t, w.t.TempDir(), "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
	w.Login(fmt.Sprintf("{token: %q}", w.Token))
	return func() {
		for c := range connections.Range {
			_ = c.(net.Conn).Close()
		}
	}
}

func TestADroppedStreamIsNotTheEnd(t *testing.T) {
	t.Parallel()
	for name, webSockets := range map[string]bool{"WebSocket": true, "SPDY": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			cut := w.throughProxy(webSockets)
			b := w.create()
			b.expect("echo work >file", "")
			wait := b.hold("")
			cut()
			fails(t, wait(), sdk.FailureOther, "dropped", "still there")
			b.expect(`cat file; for _ in $(seq 600); do pgrep -fx 'sleep 1000' >/dev/null || exit 0; sleep 0.1; done; exit 1`, "work")

			// The pod is still watched.
			wait = b.hold("")
			w.Admin("delete", "pod", b.name, "--wait=false")
			fails(t, wait(), sdk.FailureGone, "was deleted")
		})
	}
}

func TestCredentialProgram(t *testing.T) {
	w := newWorld(t)
	program := write(t, t.TempDir(), "login", `#!/bin/sh
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$AWS_SESSION_TOKEN"; test -n "$AWS_SESSION_TOKEN"`)
	w.Login(fmt.Sprintf("{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: IfAvailable, command: %q}}", program))
	w.HostEnv["AWS_SESSION_TOKEN"] = ""
	fails(t, check(t.Context(), w.config), sdk.FailureLogin, program)
	w.HostEnv["AWS_SESSION_TOKEN"] = w.Token
	w.create().expect(`echo "${AWS_SESSION_TOKEN-unset}"`, "unset")
}

func TestAHandleLeadsToItsOwnPod(t *testing.T) {
	w := newWorld(t)
	b := w.create()
	const elsewhere = "current-context: other\nclusters: [{name: other, cluster: {server: %q}}]\ncontexts: [{name: other, context: {cluster: other}}]\n"
	empty := httptest.NewServer(http.NotFoundHandler())
	defer empty.Close()
	other := write(t, t.TempDir(), "other", fmt.Sprintf(elsewhere, empty.URL))

	w.HostEnv["KUBECONFIG"] = other
	fails(t, destroy(t.Context(), w.config, b.ref), sdk.FailureUnavailable, "was made in the cluster at "+w.Server)

	w.HostEnv["KUBECONFIG"], w.Options.Namespace = other+":"+w.Kubeconfig, "default"
	again, err := w.attach(b.ref)
	must(t, err)
	again.expect("hostname", b.name)

	earlier := b.ref
	earlier.Handle = []byte(strings.Replace(string(b.ref.Handle), `"uid":"`, `"uid":"0`, 1))
	_, err = w.attach(earlier)
	fails(t, err, sdk.FailureGone)
	must(t, destroy(t.Context(), w.config, earlier))
	b.expect("echo alive", "alive")

	_, err = w.attach(sdk.SandboxRef{ID: b.ref.ID, Handle: []byte(`{"version": 2}`)})
	fails(t, err, sdk.FailureInvalid, "later version")
}

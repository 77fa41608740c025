package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"

	"github.com/sandcastle-go/sandcastle/plugins/internal/engine/service"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// answerLimit is how long an engine may take to say that it is there.
const answerLimit = 20 * time.Second

// Endpoint is an engine's address.
type Endpoint struct {
	// Host is unix://PATH or tcp://HOST:PORT.
	Host string `json:"host"`
	// TLS is nil for a plain connection.
	TLS *TLS `json:"tls,omitempty"`
	// Local stands in for Host where the engine is this machine's Podman, whose
	// address may last no longer than the plugin.
	Local *service.Podman `json:"local,omitempty"`
}

// TLS secures a TCP connection.
type TLS struct {
	// Dir holds whichever of ca.pem, cert.pem and key.pem are needed.
	Dir        string `json:"dir"`
	SkipVerify bool   `json:"skipVerify,omitempty"`
}

// engine is a connection to an engine that has answered.
type engine struct {
	*client.Client
	endpoint Endpoint
	podman   bool
}

// connect reaches the engine that the host's variables choose.
func (k Kind) connect(ctx context.Context, c config) (*engine, error) {
	endpoint, err := k.Locate(ctx, c.HostEnv)
	if err != nil {
		return nil, sdk.Failf(sdk.FailureUnavailable, "cannot find the %s engine: %v", k.Name, err)
	}
	return k.dial(ctx, c, endpoint)
}

// reconnect reaches the engine that a sandbox was made on, if that is recorded.
func (k Kind) reconnect(ctx context.Context, c config, r record) (*engine, error) {
	if r.Endpoint.Host == "" {
		return k.connect(ctx, c)
	}
	return k.dial(ctx, c, r.Endpoint)
}

func (k Kind) dial(ctx context.Context, c config, endpoint Endpoint) (_ *engine, err error) {
	if endpoint.Local != nil {
		if endpoint.Host, err = endpoint.Local.Address(ctx, c.HostEnv["PATH"], c.Repository); err != nil {
			return nil, err
		}
	}
	api, err := newClient(endpoint)
	if err != nil {
		return nil, sdk.Failf(sdk.FailureUnavailable, "cannot use the %s engine at %q: %v", k.Name, endpoint.Host, err)
	}
	pingCtx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	ping, err := api.Ping(pingCtx)
	if err == nil {
		api.NegotiateAPIVersionPing(ping)
		return &engine{Client: api, endpoint: endpoint, podman: k.Podman}, nil
	}
	_ = api.Close()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, fs.ErrPermission):
		return nil, sdk.Failf(sdk.FailureUnavailable, "you may not use the %s engine at %s; %s", k.Name, endpoint.Host, k.DeniedCure)
	case strings.HasPrefix(endpoint.Host, "unix://") && client.IsErrConnectionFailed(err):
		return nil, sdk.Failf(sdk.FailureUnavailable, "no %s engine answers at %s; %s", k.Name, endpoint.Host, k.DownCure)
	}
	return nil, sdk.Failf(sdk.FailureUnavailable, "no %s engine answers at %s (%v); %s", k.Name, endpoint.Host, err, k.DownCure)
}

func newClient(endpoint Endpoint) (*client.Client, error) {
	scheme, _, _ := strings.Cut(endpoint.Host, "://")
	if scheme != "unix" && scheme != "tcp" {
		return nil, errors.New("its address must start with unix:// or tcp://, and it must share this machine's files; choose such an engine")
	}
	transport := &http.Transport{IdleConnTimeout: 30 * time.Second}
	if tls := endpoint.TLS; tls != nil && scheme == "tcp" {
		var err error
		transport.TLSClientConfig, err = tlsconfig.Client(tlsconfig.Options{
			CAFile: tls.file("ca.pem"), CertFile: tls.file("cert.pem"), KeyFile: tls.file("key.pem"),
			InsecureSkipVerify: tls.SkipVerify, ExclusiveRootPools: true,
		})
		if err != nil {
			return nil, fmt.Errorf("%w; check the certificates in %s", err, tls.Dir)
		}
	}
	return client.NewClientWithOpts(
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
		client.WithHost(endpoint.Host),
		client.WithAPIVersionNegotiation(),
	)
}

// file returns the path of a certificate or key, or "" if there is none.
func (t TLS) file(name string) string {
	name = filepath.Join(t.Dir, name)
	if _, err := os.Stat(name); t.Dir == "" || errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return name
}

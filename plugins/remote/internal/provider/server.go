package provider

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const connectLimit = 15 * time.Second

// server is a connection to one.
type server struct {
	*bridge.Client
	address string
}

// connect goes through no proxy and follows no redirect, so only that address gets the token.
func connect(ctx context.Context, config config, notify func(string)) (*server, error) {
	if err := checkAddress(config); err != nil {
		return nil, err
	}
	address, token := addressOf(config), strings.TrimSpace(config.HostEnv[tokenVariable])
	if token == "" {
		return nil, sdk.Failf(sdk.FailureLogin, "the server at %s needs its token: set %s", address, tokenVariable)
	}
	secure, err := tlsOf(config)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	conn, response, err := websocket.Dial(limited, address+"/bridge", &websocket.DialOptions{ //nolint:bodyclose // Dial does.
		Subprotocols: []string{bridge.Subprotocol},
		HTTPHeader:   http.Header{"Authorization": {"Bearer " + token}},
		HTTPClient: &http.Client{
			Transport:     &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, unreached(address, token, response, err)
	}
	return &server{address: address, Client: bridge.NewClient(bridge.OverWebSocket(conn), func(event bridge.Event) {
		if event.Kind == bridge.EventNotice && notify != nil {
			notify("the server: " + event.Text)
		}
	})}, nil
}

func unreached(address, token string, response *http.Response, err error) error {
	if cause, ok := errors.AsType[*url.Error](err); ok {
		err = cause.Err
	}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return sdk.Failf(sdk.FailureUnavailable, "the server at %s is not trusted (%v): name its certificate or authority in the option ca_file", address, err)
	case response == nil:
		return sdk.Failf(sdk.FailureUnavailable, "the server at %s cannot be reached (%v): check that `sandcastle serve` runs there", address, err)
	case response.StatusCode == http.StatusUnauthorized:
		return sdk.Failf(sdk.FailureLogin, "the server at %s refused the token: check %s", address, tokenVariable)
	}
	var said []byte
	if response.Body != nil {
		said, _ = io.ReadAll(response.Body) // Dial has kept its start.
	}
	return sdk.Failf(sdk.FailureUnavailable, "%s/bridge is not open to this client: it answered %d, %s", address, response.StatusCode,
		printable.Line(strings.TrimSpace(strings.ReplaceAll(string(said), token, "[redacted]")), 300))
}

var classes = map[bridge.Code]sdk.FailureClass{
	bridge.CodeInvalid:     sdk.FailureInvalid,
	bridge.CodeGone:        sdk.FailureGone,
	bridge.CodeUnavailable: sdk.FailureUnavailable,
}

// failure gives an error its class. A cut is not [sdk.FailureGone], or the host would
// give up the work that is still there.
func (s *server) failure(err error) error {
	if cut, ok := errors.AsType[*bridge.CutError](err); ok {
		return sdk.Failf(sdk.FailureOther, "the connection to the server at %s was cut: %v", s.address, cut.Err)
	} else if code := bridge.CodeOf(err); code != "" {
		return sdk.Failf(classes[code], "the server at %s says: %v", s.address, err)
	}
	return err
}

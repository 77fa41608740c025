package conformance

import (
	"context"
	"errors"
	"net"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (c *connection) Listen(ctx context.Context, port uint16) (sdk.Listener, error) {
	listen := c.inner.Listen
	switch c.fault {
	case "listens-on-host":
		listen = func(context.Context, uint16) (net.Listener, error) { return listenOnLoopback() }
	case "any-port":
		port = 0
	}
	inner, err := listen(ctx, port)
	return faultyListener{inner, c.fault}, err
}

func (c *connection) Dial(ctx context.Context, port uint16) (sdk.Conn, error) {
	if c.is("one-tunnel") {
		c.turn.Lock()
	}
	conn, err := c.inner.Dial(ctx, port)
	if err != nil {
		return nil, sdk.Failf(pluginhost.Class(err), "%v", err)
	}
	return faultyConn{conn.(sdk.Conn), c.fault}, nil
}

type faultyListener struct {
	net.Listener
	fault
}

func (l faultyListener) Port() uint16 { return l.Addr().(*net.TCPAddr).AddrPort().Port() }

func (l faultyListener) Accept() (sdk.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, errors.New("it is closed")
	}
	return conn.(sdk.Conn), nil
}

type faultyConn struct {
	sdk.Conn
	fault
}

func (c faultyConn) CloseWrite() error {
	if c.is("end-ignored") {
		return nil
	}
	return c.Conn.CloseWrite()
}

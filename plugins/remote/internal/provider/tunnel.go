package provider

import (
	"context"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var _ sdk.Tunneler = (*sandbox)(nil)

func (b *sandbox) Listen(ctx context.Context, port uint16) (sdk.Listener, error) {
	at, err := bridge.TunnelListen.Call(ctx, b.server.Client, bridge.AtPort{SandboxID: b.id, Port: port})
	if err != nil {
		return nil, b.server.failure(err)
	}
	return &listener{box: b, at: at}, nil
}

func (b *sandbox) Dial(ctx context.Context, port uint16) (sdk.Conn, error) {
	return b.tunnel(ctx, bridge.TunnelDial, port)
}

func (b *sandbox) tunnel(ctx context.Context, method bridge.Method[bridge.NewTunnel, bridge.None], port uint16) (sdk.Conn, error) {
	c := &conn{server: b.server, stream: b.server.NewStream()}
	request := bridge.NewTunnel{AtPort: bridge.AtPort{SandboxID: b.id, Port: port}, TunnelID: c.stream.ID, Window: bridge.ReadWindow}
	if _, err := method.Call(ctx, b.server.Client, request); err != nil {
		_ = c.Close()
		return nil, b.server.failure(err)
	}
	return c, nil
}

type listener struct {
	box *sandbox
	at  bridge.AtPort
}

func (l *listener) Port() uint16 { return l.at.Port }

func (l *listener) Accept() (sdk.Conn, error) {
	return l.box.tunnel(context.Background(), bridge.TunnelAccept, l.at.Port)
}

func (l *listener) Close() error {
	bridge.TunnelUnlisten.Notify(l.box.server.Client, l.at)
	return nil
}

type conn struct {
	server *server
	stream *bridge.Stream
	unread []byte
	end    error
}

func (c *conn) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		if c.end != nil {
			return 0, c.end
		}
		event, err := c.stream.Next()
		if event.Error != nil {
			err = event.Error
		} else if event.End {
			err = io.EOF
		}
		c.unread, c.end = event.Data.Bytes, c.server.failure(err)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.stream.Write(p)
	return n, c.server.failure(err)
}

func (c *conn) CloseWrite() error { return c.server.failure(c.stream.CloseWrite()) }

func (c *conn) Close() error {
	c.stream.Release()
	bridge.TunnelClose.Notify(c.server.Client, bridge.Tunnel{TunnelID: c.stream.ID})
	return nil
}

package bridgehost

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
)

const (
	maxListeners = 64
	// linger is how long a tunnel that is closed has to take what was written to it.
	linger = time.Minute
)

var errNoPort = bridge.Errorf(bridge.CodeInvalid, "port must be from 1 to 65535")

func (c *connection) listen(ctx context.Context, p bridge.AtPort) (bridge.AtPort, error) {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return p, err
	}
	listener, err := a.box.Listen(ctx, p.Port)
	if err != nil {
		return p, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err = context.Cause(a.alive); len(a.listeners) == maxListeners {
		err = bridge.Errorf(bridge.CodeLimit, "this connection listens on its limit of %d of the sandbox's ports: let one go", maxListeners)
	}
	if err != nil {
		_ = listener.Close()
		return p, err
	}
	p.Port = listener.Addr().(*net.TCPAddr).AddrPort().Port()
	a.listeners[p.Port] = listener
	return p, nil
}

func (c call) unlisten(p bridge.AtPort) error {
	a, err := c.attachment(p.SandboxID)
	if err != nil {
		return err
	}
	a.mu.Lock()
	if listener := a.listeners[p.Port]; listener != nil {
		_ = listener.Close()
		delete(a.listeners, p.Port)
	}
	a.mu.Unlock()
	c.done(nil)
	return nil
}

func (c call) accept(p bridge.NewTunnel) error {
	return c.openTunnel(p, func(s *stream) (net.Conn, error) {
		s.attachment.mu.Lock()
		listener := s.attachment.listeners[p.Port]
		s.attachment.mu.Unlock()
		if listener == nil {
			return nil, bridge.Errorf(bridge.CodeNotFound, "this connection does not listen on port %d: call tunnel.listen first", p.Port)
		}
		defer context.AfterFunc(s.attachment.alive, func() { _ = listener.Close() })()
		return listener.Accept()
	})
}

func (c call) dial(p bridge.NewTunnel) error {
	return c.openTunnel(p, func(s *stream) (net.Conn, error) { return s.attachment.box.Dial(s.alive, p.Port) })
}

func (c call) openTunnel(p bridge.NewTunnel, connect func(*stream) (net.Conn, error)) error {
	if p.Port == 0 {
		return errNoPort
	}
	s, err := c.openStream(p.SandboxID, p.TunnelID, p.Window)
	if err != nil {
		return err
	}
	s.reading, s.stopReading = context.WithCancel(s.alive)
	c.working.Go(func() {
		conn, err := connect(s)
		if err != nil {
			c.closeStream(s)
			c.fail(err)
			s.feed(nil, nil) // To answer what was written too soon.
			return
		}
		defer c.closeStream(s)
		c.done(nil)
		context.AfterFunc(s.alive, func() { _ = conn.Close() })
		c.working.Go(func() { s.carryOut(conn) })
		s.feed(conn, conn.(interface{ CloseWrite() error }).CloseWrite)
		<-s.reading.Done()
	})
	return nil
}

func (s *stream) carryOut(conn net.Conn) {
	event := bridge.Event{Kind: bridge.EventTunnel, TunnelID: s.id}
	_, err := io.CopyBuffer(&output{ctx: s.reading, stream: s, event: event}, conn, make([]byte, bridge.Chunk))
	if s.closed.Load() {
		return
	} else if err != nil {
		event.Error = describe(err)
	}
	event.End = true
	s.attachment.emit(event)
}

func (c call) closeTunnel(p bridge.Tunnel) error {
	if s, err := c.stream(p.TunnelID); err == nil && s.stopReading != nil && !s.closed.Swap(true) {
		s.stopReading()
		s.input.Close()
		timer := time.AfterFunc(linger, func() { s.end(net.ErrClosed) })
		context.AfterFunc(s.alive, func() { timer.Stop() })
	}
	c.done(nil)
	return nil
}

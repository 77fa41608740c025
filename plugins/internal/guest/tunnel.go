package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// releaseLimit is how long a listener's Close waits for its port to be free.
const releaseLimit = 2 * time.Second

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Listen implements [sdk.Tunneler].
func (c *Client) Listen(ctx context.Context, port uint16) (sdk.Listener, error) {
	return c.ListenAt(ctx, netip.AddrPortFrom(loopback, port))
}

// ListenAt is Listen for any of the sandbox's addresses.
func (c *Client) ListenAt(ctx context.Context, address netip.AddrPort) (sdk.Listener, error) {
	held, err := c.tunnel(ctx, frame.Address(frame.Listen, 0, address), fmt.Sprintf("cannot listen on %s in the sandbox", address))
	if err != nil {
		return nil, err
	}
	return listener{held}, nil
}

// Dial implements [sdk.Tunneler]. It tries IPv6 too, which is all that some servers
// take localhost to mean.
func (c *Client) Dial(ctx context.Context, port uint16) (sdk.Conn, error) {
	conn, err := c.DialTo(ctx, netip.AddrPortFrom(loopback, port))
	if err != nil {
		if conn, err := c.DialTo(ctx, netip.AddrPortFrom(netip.IPv6Loopback(), port)); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// DialTo connects from the sandbox to any address. A refusal is an [sdk.FailureUnavailable].
func (c *Client) DialTo(ctx context.Context, address netip.AddrPort) (sdk.Conn, error) {
	conn, err := c.tunnel(ctx, frame.Address(frame.Dial, 0, address), fmt.Sprintf("cannot connect to %s in the sandbox", address))
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// tunnel sends the frame that opens a stream, and waits for the answer.
func (c *Client) tunnel(ctx context.Context, open frame.Frame, cannot string) (*conn, error) {
	if !c.hasTunnels {
		return nil, sdk.Failf(sdk.FailureUnavailable, "%s: its guest is of an earlier release; make the sandbox again, with all of Sandcastle from one release", cannot)
	}
	call, err := c.open()
	if err != nil {
		return nil, err
	}
	received, sink := io.Pipe()
	t := &conn{call: call, received: received}
	opened := make(chan error, 1)
	go func() {
		open.Stream = call.stream
		c.send(open)
		if ctx.Err() != nil { // The Hangup may have come first, and been skipped.
			c.send(frame.Frame{Type: frame.Hangup, Stream: call.stream})
		}
		t.receive(sink, opened, cannot)
	}()
	select {
	case err = <-opened:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}

// conn is a stream that is a listener or a TCP connection.
type conn struct {
	*call
	port     uint16
	received *io.PipeReader
	writing  sync.Mutex
	closed   atomic.Bool
}

// receive returns when the stream has ended.
func (c *conn) receive(sink *io.PipeWriter, opened chan<- error, cannot string) {
	answer := func(err error) {
		if opened != nil {
			opened <- err
			opened = nil
		}
	}
	for f := range c.output.Frames(c.client.send) {
		switch f.Type {
		case frame.Opened:
			if port, err := f.Number(); opened != nil {
				c.port = uint16(port)
				answer(err)
			}
		case frame.Stderr:
			answer(sdk.Failf(sdk.FailureUnavailable, "%s: %.200s", cannot, f.Payload))
		case frame.Stdout:
			_, _ = sink.Write(f.Payload) // It fails once the connection is closed.
		case frame.StdoutEnd:
			_ = sink.Close()
		}
	}
	<-c.done
	answer(c.broken(errors.New(cannot)))
	sink.CloseWithError(c.broken(syscall.ECONNRESET))
}

// broken prefers the loss of the guest as a cause.
func (c *conn) broken(otherwise error) error {
	if c.finished() && c.err != nil {
		return c.err
	}
	return otherwise
}

func (c *conn) Read(p []byte) (int, error) { return c.received.Read(p) }

func (c *conn) Write(p []byte) (written int, err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	for chunk := range slices.Chunk(p, frame.MaxData) {
		if c.closed.Load() || !c.sendInput(frame.Stdin, chunk) {
			return written, c.broken(syscall.EPIPE)
		}
		written += len(chunk)
	}
	return written, nil
}

func (c *conn) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.sendInput(frame.StdinEnd, nil) // If it has ended, Read says how.
	return nil
}

// Close does not wait for a guest that has stopped reading.
func (c *conn) Close() error {
	if !c.closed.Swap(true) && !c.finished() {
		c.input.Close()
		go c.client.send(frame.Frame{Type: frame.Hangup, Stream: c.stream})
	}
	return c.received.Close()
}

// listener asks for each connection, so a guest cannot make the host keep any.
type listener struct{ held *conn }

func (l listener) Port() uint16 { return l.held.port }

func (l listener) Accept() (sdk.Conn, error) {
	conn, err := l.held.client.tunnel(context.Background(), frame.Number(frame.Accept, 0, l.held.stream), "cannot accept a connection in the sandbox")
	switch {
	case err == nil:
		return conn, nil
	case l.held.closed.Load():
		return nil, net.ErrClosed
	}
	return nil, err
}

func (l listener) Close() error {
	err := l.held.Close()
	select {
	case <-l.held.done:
	case <-time.After(releaseLimit):
	}
	return err
}

package pluginhost

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// tunnelConn is a net.Conn over a Tunnel call. No deadline interrupts gRPC's Send or
// Recv, so each has a goroutine, which holds one message at most.
type tunnelConn struct {
	stream pb.SandboxService_TunnelClient
	addr   net.Addr

	reading      sync.Mutex
	unread       []byte
	received     chan []byte
	readErr      error // set before received is closed
	readDeadline deadline

	writing     sync.Mutex
	writesEnded bool
	// spare and handed take turns: once send has taken a message, it is done with the last.
	spare, handed []byte
	sending       chan *pb.TunnelRequest
	writeDeadline deadline

	closed    chan struct{}
	closeOnce sync.Once
	over      chan struct{} // closed when the call has ended
}

func newTunnelConn(stream pb.SandboxService_TunnelClient, abort func(), addr net.Addr) *tunnelConn {
	c := &tunnelConn{
		stream: stream, addr: addr, received: make(chan []byte), sending: make(chan *pb.TunnelRequest),
		closed: make(chan struct{}), over: make(chan struct{}),
	}
	go c.send()
	go func() {
		defer abort()
		defer close(c.over)
		c.receive()
	}()
	return c
}

// send ends the call by closing its side, since cancelling would drop what is in flight.
func (c *tunnelConn) send() {
	for {
		select {
		case request := <-c.sending:
			_ = c.stream.Send(request) // Recv has the reason.
		case <-c.closed:
			_ = c.stream.CloseSend()
			return
		case <-c.over:
			return
		}
	}
}

func (c *tunnelConn) receive() {
	response, err := c.stream.Recv()
	for ; err == nil && response.GetEnd() == nil; response, err = c.stream.Recv() {
		select {
		case c.received <- response.GetData():
		case <-c.closed:
		}
	}
	c.readErr = io.EOF
	if err != nil {
		c.readErr = c.failure("read", syscall.ECONNRESET)
	}
	close(c.received)
	for err == nil {
		_, err = c.stream.Recv()
	}
}

// failure is an error as a socket gives it, which is what net/http knows how to judge.
func (c *tunnelConn) failure(op string, cause error) error {
	return &net.OpError{Op: op, Net: "tcp", Addr: c.addr, Err: cause}
}

// hindrance is why no read or write may start.
func (c *tunnelConn) hindrance(d *deadline) error {
	switch {
	case isClosed(c.closed):
		return net.ErrClosed
	case isClosed(d.passed()):
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (c *tunnelConn) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	for {
		if err := c.hindrance(&c.readDeadline); err != nil {
			return 0, c.failure("read", err)
		}
		if len(c.unread) > 0 || len(p) == 0 {
			n := copy(p, c.unread)
			c.unread = c.unread[n:]
			return n, nil
		}
		select {
		case data, open := <-c.received:
			if !open {
				return 0, c.readErr
			}
			c.unread = data
		case <-c.closed:
		case <-c.readDeadline.passed():
		}
	}
}

func (c *tunnelConn) Write(p []byte) (written int, err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	for chunk := range slices.Chunk(p, wire.Chunk) {
		c.spare = append(c.spare[:0], chunk...)
		if err := c.put(&pb.TunnelRequest{Request: &pb.TunnelRequest_Data{Data: c.spare}}); err != nil {
			return written, err
		}
		c.spare, c.handed = c.handed, c.spare
		written += len(chunk)
	}
	return written, nil
}

// CloseWrite tells the sandbox that no more is coming.
func (c *tunnelConn) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	err := c.put(&pb.TunnelRequest{Request: &pb.TunnelRequest_End{End: &pb.TunnelEnd{}}})
	c.writesEnded = !errors.Is(err, os.ErrDeadlineExceeded) || c.writesEnded
	return err
}

func (c *tunnelConn) put(request *pb.TunnelRequest) error {
	for {
		if err := c.hindrance(&c.writeDeadline); err != nil {
			return c.failure("write", err)
		}
		if c.writesEnded || isClosed(c.over) {
			return c.failure("write", syscall.EPIPE)
		}
		select {
		case c.sending <- request:
			return nil
		case <-c.closed:
		case <-c.over:
		case <-c.writeDeadline.passed():
		}
	}
}

func (c *tunnelConn) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

func (c *tunnelConn) LocalAddr() net.Addr  { return c.addr }
func (c *tunnelConn) RemoteAddr() net.Addr { return c.addr }

func (c *tunnelConn) SetDeadline(t time.Time) error {
	c.readDeadline.set(t)
	c.writeDeadline.set(t)
	return nil
}

func (c *tunnelConn) SetReadDeadline(t time.Time) error {
	c.readDeadline.set(t)
	return nil
}

func (c *tunnelConn) SetWriteDeadline(t time.Time) error {
	c.writeDeadline.set(t)
	return nil
}

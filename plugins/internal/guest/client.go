// Package guest is the host's side of the connection to sandcastle-guest, the
// program that runs commands inside a sandbox. It trusts nothing that the guest
// says: a breach of the protocol ends the connection.
package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Client runs commands and carries connections through one guest. It is safe for concurrent use.
type Client struct {
	out         *frame.Writer
	closeStream func() error
	hasTunnels  bool

	mu         sync.Mutex
	calls      map[uint32]*call
	lastStream uint32
	gone       error
}

// Connect waits for the guest's greeting on stream, which is its standard input
// and output. The Client outlives ctx. It owns the stream, and Connect closes
// that if it fails.
func Connect(ctx context.Context, stream io.ReadWriteCloser) (*Client, error) {
	c := &Client{out: frame.NewWriter(stream), closeStream: sync.OnceValue(stream.Close), calls: map[uint32]*call{}}
	greeted := make(chan error, 1)
	go func() {
		in := frame.NewReader(stream, frame.MaxData)
		hello, err := in.Next()
		if err == nil {
			err, c.hasTunnels = frame.CheckGreeting(hello), frame.OffersTunnels(hello)
		}
		greeted <- err
		for err == nil {
			err = c.receive(in)
		}
		c.fail(err)
	}()

	var err error
	select {
	case err = <-greeted:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("the sandbox's guest did not start: %w", err)
	}
	return c, nil
}

// Close ends the connection, upon which the guest kills its commands and exits.
// It does not wait for that, and may be called twice.
func (c *Client) Close() error {
	c.fail(errors.New("it was closed"))
	return c.closeStream()
}

func (c *Client) receive(in *frame.Reader) error {
	f, err := in.Next()
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[f.Stream]
	if call == nil {
		return nil // Credit can cross an Exit.
	}
	switch f.Type {
	case frame.Stdout, frame.StdoutPart, frame.StdoutEnd, frame.Stderr, frame.Opened:
		return call.output.Put(f)
	case frame.Shortage:
		call.shortage, err = f.Number()
		return err
	case frame.Credit:
		return call.input.Grant(f)
	case frame.Exit:
		code, err := f.Number()
		if err != nil || code > 255 {
			return fmt.Errorf("the guest gave %.8x as an exit code", f.Payload)
		}
		delete(c.calls, f.Stream)
		call.finish(sdk.Exit{
			Code: int(code), OutOfMemory: call.shortage&frame.OutOfMemory != 0, OutOfProcesses: call.shortage&frame.OutOfProcesses != 0,
		}, nil)
	}
	return nil
}

func (c *Client) send(f frame.Frame) {
	if err := c.out.Send(f); err != nil {
		c.fail(err)
	}
}

// fail ends the connection and every command on it. The first cause is kept.
func (c *Client) fail(cause error) {
	if errors.Is(cause, io.EOF) {
		cause = errors.New("its guest has exited")
	}
	c.mu.Lock()
	if c.gone == nil {
		c.gone = sdk.Failf(sdk.FailureGone, "the sandbox is gone: %v", cause)
	}
	for _, call := range c.calls {
		call.finish(sdk.Exit{}, c.gone)
	}
	clear(c.calls)
	c.mu.Unlock()
	_ = c.closeStream() // Close reports it.
}

func (c *Client) open() (*call, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gone != nil {
		return nil, c.gone
	}
	c.lastStream++
	call := &call{client: c, stream: c.lastStream, input: frame.NewWindow(), output: frame.NewInbox(), done: make(chan struct{})}
	c.calls[call.stream] = call
	return call, nil
}

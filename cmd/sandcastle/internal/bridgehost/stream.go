package bridgehost

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
	"github.com/sandcastle-go/sandcastle/internal/partial"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxStreams = 512

var validStreamID = lazy.Regexp(`^[\w.-]{1,64}$`)

// stream is a run or a tunnel: bytes both ways, each way under a window of its own, so
// that one that is stuck holds up no other.
type stream struct {
	id         string
	attachment *attachment
	alive      context.Context
	end        context.CancelCauseFunc

	input   *bridge.Queue[input]
	untaken *bridge.Window
	// saying is held for each event, so that none follows the last.
	saying  sync.Mutex
	unacked *bridge.Window

	// signals and resizes are a run's.
	signals chan sdk.Signal
	resizes chan *sdk.TerminalSize
	// These are a tunnel's. Reading ends when the client has closed it.
	closed      atomic.Bool
	reading     context.Context
	stopReading context.CancelFunc
}

type input struct {
	bridge.Write
	call call
}

func (c *connection) openStream(sandboxID, id string, window int) (*stream, error) {
	a, err := c.attachment(sandboxID)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !validStreamID().MatchString(id):
		return nil, bridge.Errorf(bridge.CodeInvalid, "%.80q cannot be a runId or a tunnelId: use up to 64 letters, digits, dots, _ and -", id)
	case window < 0:
		return nil, bridge.Errorf(bridge.CodeInvalid, "window cannot be negative")
	case c.streams[id] != nil:
		return nil, bridge.Errorf(bridge.CodeConflict, "this connection has a run or a tunnel %s already: choose another id", id)
	case len(c.streams) == maxStreams:
		return nil, bridge.Errorf(bridge.CodeLimit, "this connection has its limit of %d runs and tunnels: end one", maxStreams)
	}
	s := &stream{id: id, attachment: a, input: bridge.NewQueue[input](), untaken: bridge.NewWindow(bridge.WriteWindow), unacked: bridge.NewWindow(window)}
	s.alive, s.end = context.WithCancelCause(a.alive)
	context.AfterFunc(s.alive, s.input.Close)
	c.streams[id] = s
	return s, nil
}

func (c *connection) closeStream(s *stream) {
	s.end(bridge.Errorf(bridge.CodeNotFound, "%s has ended", s.id))
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.streams, s.id)
}

func (c *connection) stream(id string) (*stream, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.streams[id]; s != nil {
		return s, nil
	}
	return nil, bridge.Errorf(bridge.CodeNotFound, "this connection has no run or tunnel %.80q: it may have ended", id)
}

func (c call) writeStream(p bridge.Write) error {
	s, err := c.stream(p.StreamID)
	if err != nil {
		return err
	}
	if c.data != nil {
		p.Data.Bytes = c.data
	}
	if size := len(p.Data.Bytes); size > bridge.WriteWindow || !s.untaken.TryTake(bridge.Credit(size)) {
		// What came after a gap would pass for the whole.
		err := bridge.Errorf(bridge.CodeLimit, "%s was stopped, since over %d MiB of its writes were unanswered: write less at once, and wait for the answers", s.id, bridge.WriteWindow>>20)
		s.end(err)
		return err
	}
	if !s.input.Put(input{p, c}) {
		s.untaken.Give(bridge.Credit(len(p.Data.Bytes)))
		return bridge.Errorf(bridge.CodeInvalid, "%s takes no more input: a run takes any only if it is started with stdin", s.id)
	}
	if p.End {
		s.input.Close()
	}
	return nil
}

// feed passes the input on until it ends, and answers each write.
func (s *stream) feed(to io.Writer, end func() error) {
	for in, ok := s.input.Next(); ok; in, ok = s.input.Next() {
		err := context.Cause(s.alive)
		if err == nil && len(in.Data.Bytes) > 0 {
			_, err = to.Write(in.Data.Bytes)
		}
		if err == nil && in.End {
			err = end()
		}
		s.untaken.Give(bridge.Credit(len(in.Data.Bytes)))
		in.call.done(err)
	}
}

// ackStream does not fail for a stream that has ended, which the client cannot yet know.
func (c call) ackStream(p bridge.Ack) error {
	if s, err := c.stream(p.StreamID); err == nil {
		s.unacked.Give(p.Credit)
	}
	c.done(nil)
	return nil
}

// output makes events like its own of what is written to it.
type output struct {
	ctx    context.Context
	stream *stream
	event  bridge.Event
	text   bool
	// partial is the start of a character whose rest is yet to come.
	partial []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.stream.saying.Lock()
	defer o.stream.saying.Unlock()
	for chunk := range slices.Chunk(p, bridge.Chunk) {
		if o.text {
			whole, rest := partial.Cut(append(o.partial, chunk...))
			chunk, o.partial = whole, slices.Clone(rest)
		}
		if err := o.say(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (o *output) flush() {
	o.stream.saying.Lock()
	defer o.stream.saying.Unlock()
	_ = o.say(o.partial) // It fails only if the run was stopped.
}

func (o *output) say(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	event := o.event
	event.Data, event.Credit = bridge.Data{Bytes: data, Text: o.text}, bridge.Credit(len(data))
	if err := o.stream.unacked.Take(o.ctx, event.Credit); err != nil {
		return err
	}
	o.stream.attachment.emit(event)
	return nil
}

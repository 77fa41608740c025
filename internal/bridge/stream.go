package bridge

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
)

// ReadWindow is the window to ask for with a [Stream]'s id.
const ReadWindow = 1 << 20

// Stream is a client's end of a run or a tunnel. One goroutine may read, and one write.
type Stream struct {
	// ID is the runId or tunnelId to ask for.
	ID string

	client         *Client
	events         *Queue[Event]
	unread, unsent *Window
	owed           int
	// open ends with the stream or the connection, and writable at a failed write too.
	open, writable  context.Context
	close, failSend context.CancelCauseFunc
}

// NewStream is called before the request that starts it, so that it misses no event.
func (c *Client) NewStream() *Stream {
	s := &Stream{client: c, events: NewQueue[Event](), unread: NewWindow(ReadWindow), unsent: NewWindow(WriteWindow)}
	s.open, s.close = context.WithCancelCause(c.alive)
	s.writable, s.failSend = context.WithCancelCause(s.open)
	context.AfterFunc(s.open, s.events.Close)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	s.ID = "s" + strconv.Itoa(c.lastID)
	c.streams[s.ID] = s
	return s
}

func (s *Stream) deliver(event Event) error {
	if size := len(event.Data.Bytes); size == 0 {
		defer s.events.Close() // Only the last has no data.
	} else if !s.unread.TryTake(Credit(size)) {
		return errors.New("the server sent more than was asked for")
	}
	s.events.Put(event)
	return nil
}

// Next waits for an event. The last has no data.
func (s *Stream) Next() (Event, error) {
	event, ok := s.events.Next()
	if !ok {
		<-s.open.Done()
		return event, context.Cause(s.open)
	}
	// What is held back leaves room for a whole chunk.
	if s.owed += Credit(len(event.Data.Bytes)); s.owed >= ReadWindow/4 {
		s.unread.Give(s.owed)
		StreamAck.Notify(s.client, Ack{StreamID: s.ID, Credit: s.owed})
		s.owed = 0
	}
	return event, nil
}

// Write waits while the far end is behind. If that refuses the data, a later Write fails.
func (s *Stream) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, Chunk) {
		if err := s.write(chunk, false); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// CloseWrite ends the input.
func (s *Stream) CloseWrite() error { return s.write(nil, true) }

func (s *Stream) write(data []byte, end bool) error {
	credit := Credit(len(data))
	if err := s.unsent.Take(s.writable, credit); err != nil {
		return err
	}
	return StreamWrite.send(s.client, Write{StreamID: s.ID, End: end}, data, func(r Response) {
		if r.Error != nil {
			s.failSend(r.Error)
		}
		s.unsent.Give(credit)
	})
}

// Release ends a Next or a Write, and forgets the stream. It tells the server nothing.
func (s *Stream) Release() {
	s.close(net.ErrClosed)
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	delete(s.client.streams, s.ID)
}

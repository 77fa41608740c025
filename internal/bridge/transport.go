package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// Transport carries whole messages in order. Any number may send at once, and one receives.
type Transport interface {
	// Send waits while the other end does not read.
	Send(message []byte) error
	Receive() ([]byte, error)
	// Close ends a Send or a Receive, and tells the other end why if it can.
	Close(reason string)
}

// Subprotocol is the WebSocket's name for this [Version].
const Subprotocol = "sandcastle.bridge.v1"

const (
	pingEvery = 10 * time.Second
	// silentPings is how many may pass without a byte from the other end.
	silentPings = 4
)

type socket struct {
	conn  *websocket.Conn
	heard atomic.Bool
	ctx   context.Context
	end   context.CancelCauseFunc
}

// OverWebSocket returns a transport that also notices when the other end has fallen silent.
func OverWebSocket(conn *websocket.Conn) Transport { return overWebSocket(conn, pingEvery) }

func overWebSocket(conn *websocket.Conn, interval time.Duration) *socket {
	conn.SetReadLimit(-1) // Receive has one, with better words.
	s := &socket{conn: conn}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	go s.watch(interval)
	return s
}

// watch counts ticks and not time, so a machine that has slept gives the other end its chance.
func (s *socket) watch(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for silent := 0; silent < silentPings; silent++ {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		if s.heard.Swap(false) {
			silent = -1
		}
		go func() {
			if s.conn.Ping(s.ctx) == nil {
				s.heard.Store(true)
			}
		}()
	}
	s.end(fmt.Errorf("nothing has come from the other end for %v", silentPings*interval))
	_ = s.conn.CloseNow()
}

func (s *socket) Send(message []byte) error {
	return s.explain(s.conn.Write(context.Background(), websocket.MessageText, message))
}

func (s *socket) Receive() ([]byte, error) {
	_, reader, err := s.conn.Reader(context.Background())
	if err != nil {
		return nil, s.explain(err)
	}
	message, err := io.ReadAll(io.LimitReader(hearing{reader, &s.heard}, MaxMessage+1))
	if len(message) > MaxMessage {
		err := fmt.Errorf("a message is above the limit of %d MiB: send its data in parts", MaxMessage>>20)
		_ = s.conn.Close(websocket.StatusMessageTooBig, err.Error())
		return nil, err
	}
	return message, s.explain(err)
}

func (s *socket) Close(reason string) {
	_ = s.conn.Close(websocket.StatusGoingAway, reason)
	s.end(errors.New("it has been closed"))
}

func (s *socket) explain(err error) error {
	closed, told := errors.AsType[websocket.CloseError](err)
	switch {
	case err == nil:
		return nil
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case told && closed.Reason != "":
		return errors.New(closed.Reason)
	case told || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the other end has hung up")
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// hearing lets a long message on a slow line count as a sign of life.
type hearing struct {
	io.Reader
	heard *atomic.Bool
}

func (h hearing) Read(p []byte) (int, error) {
	n, err := h.Reader.Read(p)
	h.heard.Store(true)
	return n, err
}

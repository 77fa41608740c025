package server

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

// lingerLimit is how long a program has to read the last of what the host sent.
const lingerLimit = time.Minute

// tunnel is a stream that is a listener or a TCP connection.
type tunnel struct {
	stream uint32
	send   func(frame.Frame)
	input  *frame.Inbox
	output *frame.Window

	// wanted ends when the host hangs up.
	wanted context.Context
	hangUp context.CancelFunc
	// listener is nil for a connection.
	listener *os.File
}

// newTunnel returns the stream that f opens, and its work. s.mu is held.
func (s *server) newTunnel(f frame.Frame) (t *tunnel, run func() error, err error) {
	t = &tunnel{stream: f.Stream, send: s.send, input: frame.NewInbox(), output: frame.NewWindow()}
	t.wanted, t.hangUp = context.WithCancel(context.Background())
	if f.Type == frame.Accept {
		stream, err := f.Number()
		from, _ := s.streams[stream].(*tunnel)
		return t, func() error { return t.accept(from) }, err
	}
	address, err := f.Address()
	if err != nil || f.Type == frame.Dial {
		return t, func() error { return t.dial(address) }, err
	}
	var refusal error
	t.listener, refusal = listen(address)
	return t, func() error {
		if refusal != nil {
			return refusal
		}
		return t.hold()
	}, nil
}

// deliver takes a frame from the host without waiting.
func (t *tunnel) deliver(f frame.Frame) error {
	switch f.Type {
	case frame.Stdin, frame.StdinEnd:
		return t.input.Put(f)
	case frame.Credit:
		return t.output.Grant(f)
	case frame.Hangup:
		t.input.Close()
		t.output.Close()
		t.hangUp()
	}
	return nil
}

func (t *tunnel) emit(f frame.Frame) bool {
	f.Stream = t.stream
	room := t.output.Reserve(f)
	if room {
		t.send(f)
	}
	return room
}

func (t *tunnel) finish(refusal error) {
	t.hangUp()
	if refusal != nil {
		t.emit(frame.Frame{Type: frame.Stderr, Payload: []byte(refusal.Error())})
	}
}

func (t *tunnel) hold() error {
	t.emit(frame.Number(frame.Opened, t.stream, uint32(portOf(t.listener))))
	<-t.wanted.Done()
	return t.listener.Close()
}

func (t *tunnel) accept(from *tunnel) error {
	if from == nil || from.listener == nil {
		return os.ErrClosed
	}
	socket, err := accept(from.listener)
	if err != nil {
		return err
	}
	t.carry(socket)
	return nil
}

func (t *tunnel) dial(address netip.AddrPort) error {
	socket, err := dial(address)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(t.wanted, func() { _ = socket.Close() })
	if err := awaitConnected(socket); !stop() || err != nil {
		_ = socket.Close()
		return err
	}
	t.carry(socket)
	return nil
}

// carry returns when both ways have ended.
func (t *tunnel) carry(socket *os.File) {
	defer socket.Close()
	defer context.AfterFunc(t.wanted, func() {
		_ = socket.SetReadDeadline(time.Now())
		_ = socket.SetWriteDeadline(time.Now().Add(lingerLimit))
	})()
	t.emit(frame.Number(frame.Opened, t.stream, uint32(portOf(socket))))
	var inward sync.WaitGroup
	inward.Go(func() { t.carryIn(socket) })
	if !t.carryOut(socket) {
		t.input.Close()
	}
	inward.Wait()
}

func (t *tunnel) carryIn(socket *os.File) {
	for f := range t.input.Frames(t.send) {
		if f.Type == frame.StdinEnd {
			control(socket, func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_WR) })
			return
		}
		if _, err := socket.Write(f.Payload); err != nil {
			return
		}
	}
}

// carryOut reports whether the program ended its side in good order.
func (t *tunnel) carryOut(socket *os.File) bool {
	buffer := buffers.Get().(*[frame.MaxData]byte)
	defer buffers.Put(buffer)
	for {
		n, err := socket.Read(buffer[:])
		if err != nil {
			return errors.Is(err, io.EOF) && t.emit(frame.Frame{Type: frame.StdoutEnd})
		}
		if !t.emit(frame.Frame{Type: frame.Stdout, Payload: buffer[:n]}) {
			return false
		}
	}
}

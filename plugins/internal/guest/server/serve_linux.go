package server

import (
	"errors"
	"io"
	"sync"
	"syscall"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

type server struct {
	out    *frame.Writer
	family *family
	ended  chan error

	mu       sync.Mutex
	commands map[uint32]*command
}

// Serve takes over the process: its signals, and the reaping of its children.
// It runs the host's commands until the connection ends, and then kills all that
// it started.
func Serve(in io.Reader, out io.Writer) error {
	if err := protect(); err != nil {
		return err
	}
	s := &server{out: frame.NewWriter(out), family: newFamily(), ended: make(chan error, 1), commands: map[uint32]*command{}}
	defer s.family.end()
	s.send(frame.Greeting())
	go func() { s.end(s.receive(frame.NewReader(in, frame.MaxStart))) }()
	if err := <-s.ended; !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

func (s *server) end(err error) {
	select {
	case s.ended <- err:
	default:
	}
}

func (s *server) send(f frame.Frame) {
	if err := s.out.Send(f); err != nil {
		s.end(err)
	}
}

func (s *server) receive(in *frame.Reader) error {
	for {
		f, err := in.Next()
		if err == nil {
			err = s.dispatch(f)
		}
		if err != nil {
			return err
		}
	}
}

// dispatch never waits for a command, or one could stall the others.
func (s *server) dispatch(f frame.Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.commands[f.Stream]; c != nil {
		return c.deliver(f)
	}
	if f.Type != frame.Start {
		return nil // It crossed its command's Exit, or is of a later version.
	}
	spec, err := frame.DecodeCommand(f.Payload)
	if err != nil {
		return err
	}
	c := newCommand(f.Stream, spec, s.send)
	s.commands[c.stream] = c
	go func() {
		code := c.run(s.family)
		s.mu.Lock()
		delete(s.commands, c.stream)
		s.mu.Unlock()
		s.send(frame.Number(frame.Exit, c.stream, uint32(code)))
	}()
	return nil
}

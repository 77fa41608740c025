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
	watch  *watch
	ended  chan error

	mu      sync.Mutex
	streams map[uint32]stream
}

// stream is a command or a tunnel.
type stream interface {
	deliver(frame.Frame) error
}

// Serve takes over the process: its signals, and the reaping of its children.
// It runs the host's commands until the connection ends, and then kills all that
// it started.
func Serve(in io.Reader, out io.Writer, watched Watched) error {
	if err := protect(); err != nil {
		return err
	}
	s := &server{out: frame.NewWriter(out), family: newFamily(), ended: make(chan error, 1), streams: map[uint32]stream{}}
	defer s.family.end()
	s.watch = startWatch(watched, s.family)
	if watched.Processes > 0 || cgroupLimitsProcesses() {
		reserveThreads()
	}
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
	if open := s.streams[f.Stream]; open != nil {
		return open.deliver(f)
	}
	switch f.Type {
	case frame.Start:
		spec, err := frame.DecodeCommand(f.Payload)
		if err != nil {
			return err
		}
		c := newCommand(f.Stream, spec, s.send)
		s.open(f.Stream, c, func() int { return c.run(s.family, s.watch) })
	case frame.Listen, frame.Dial, frame.Accept:
		t, run, err := s.newTunnel(f)
		if err != nil {
			return err
		}
		s.open(f.Stream, t, func() int { t.finish(run()); return 0 })
	}
	return nil // Any other has crossed its stream's Exit, or is of a later version.
}

// open keeps a stream for as long as it runs. s.mu is held.
func (s *server) open(id uint32, opened stream, run func() (code int)) {
	s.streams[id] = opened
	go func() {
		code := run()
		s.mu.Lock()
		delete(s.streams, id)
		s.mu.Unlock()
		s.send(frame.Number(frame.Exit, id, uint32(code)))
	}()
}

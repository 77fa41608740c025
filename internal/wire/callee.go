package wire

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const exitKilled = 128 + 9

// Handler runs a command, and kills it when ctx ends.
type Handler func(ctx context.Context, start *pb.ExecStart, stdio Stdio) (*pb.ExecExit, error)

// Callee is the end of a command's stream at which it is run.
type Callee struct {
	stdin   chan []byte // nil marks the end
	signals chan pb.Signal
	resizes chan *pb.TerminalSize
	killed  context.Context
	kill    context.CancelFunc

	mu   sync.Mutex
	send func(*pb.ExecOutput) error // nil after the last message
}

// NewCallee returns a Callee that answers through send, one message at a time.
// A message is valid only during the call, which is enough for a stream with [Codec].
func NewCallee(send func(*pb.ExecOutput) error) *Callee {
	c := &Callee{
		send:    send,
		stdin:   make(chan []byte, stdinWindow+1),
		signals: make(chan pb.Signal, 16),
		resizes: make(chan *pb.TerminalSize, 1),
	}
	c.killed, c.kill = context.WithCancel(context.Background())
	return c
}

// Deliver takes the caller's next message. It never waits, so one goroutine can
// feed many commands. It fails if the caller ignores the input window.
func (c *Callee) Deliver(message *pb.ExecInput) error {
	switch input := message.GetInput().(type) {
	case *pb.ExecInput_Stdin:
		return c.queue(append([]byte{}, input.Stdin...))
	case *pb.ExecInput_StdinEnd:
		return c.queue(nil)
	case *pb.ExecInput_Signal:
		if input.Signal == pb.Signal_SIGNAL_KILL {
			c.kill()
			return nil
		}
		select {
		case c.signals <- input.Signal:
		default: // Like the kernel, merge signals that nobody is taking.
		}
	case *pb.ExecInput_Resize:
		select {
		case <-c.resizes: // Only the latest size matters.
		default:
		}
		c.resizes <- input.Resize
	}
	return nil
}

func (c *Callee) queue(chunk []byte) error {
	select {
	case c.stdin <- chunk:
		return nil
	default:
		return errors.New("more input was sent to a command than its window allows")
	}
}

// Serve runs the command and sends its end. It fails only if the stream does.
func (c *Callee) Serve(ctx context.Context, start *pb.ExecStart, handle Handler) error {
	defer c.kill()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(c.killed, cancel)

	exit, err := handle(ctx, start, Stdio{
		Stdin:   &stdinReader{callee: c},
		Stdout:  outputWriter{callee: c},
		Stderr:  outputWriter{callee: c, stderr: true},
		Signals: c.signals,
		Resizes: c.resizes,
	})
	last := &pb.ExecOutput{Output: &pb.ExecOutput_Exit{Exit: exit}}
	if err != nil && c.killed.Err() != nil {
		last.Output = &pb.ExecOutput_Exit{Exit: &pb.ExecExit{Code: exitKilled}}
	} else if err != nil {
		last.Output = &pb.ExecOutput_Failure{Failure: FailureOf(err)}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	send := c.send
	c.send = nil
	return send(last)
}

func (c *Callee) answer(message *pb.ExecOutput) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.send == nil {
		return io.ErrClosedPipe
	}
	return c.send(message)
}

type stdinReader struct {
	callee *Callee
	rest   []byte
	ended  bool
}

func (r *stdinReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		select {
		case r.rest = <-r.callee.stdin:
			r.ended = r.rest == nil
		case <-r.callee.killed.Done():
			r.ended = true
		}
		if !r.ended {
			// A broken stream shows in the command's own result.
			_ = r.callee.answer(&pb.ExecOutput{Output: &pb.ExecOutput_StdinRead{StdinRead: &pb.StdinRead{}}})
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

type outputWriter struct {
	callee *Callee
	stderr bool
}

func (w outputWriter) Write(p []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(p, Chunk) {
		message := &pb.ExecOutput{Output: &pb.ExecOutput_Stdout{Stdout: chunk}}
		if w.stderr {
			message.Output = &pb.ExecOutput_Stderr{Stderr: chunk}
		}
		if err := w.callee.answer(message); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// termGrace is how long a cancelled command has to end by itself.
	termGrace = 2 * time.Second
	// killGrace is how long its death is then waited for.
	killGrace = 3 * time.Second
)

// Stdio connects a running command to its caller. Any field may be nil.
type Stdio struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Signals        <-chan pb.Signal
	Resizes        <-chan *pb.TerminalSize
}

// Link is a caller's end of the stream that carries one command. It must
// outlive the caller's context, so that a cancelled command can be told to stop.
type Link struct {
	Send func(*pb.ExecInput) error
	Recv func() (*pb.ExecOutput, error)
	// Abort makes Recv return, for when the other end no longer answers.
	Abort func()
}

// Call runs a command at the other end of link. If ctx ends first, or stdio
// fails, it stops the command, waits until it is gone, and returns the cause.
func Call(ctx context.Context, link Link, start *pb.ExecStart, stdio Stdio) (*pb.ExecExit, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// At io.EOF the stream is over, and Recv has the reason.
	if err := link.Send(&pb.ExecInput{Input: &pb.ExecInput_Start{Start: start}}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &caller{
		link: link, stdio: stdio, stop: stop,
		unread: make(chan struct{}, stdinWindow),
		input:  make(chan *pb.ExecInput),
		done:   make(chan struct{}),
	}
	defer close(c.done)
	go c.readStdin()
	go c.send()
	go c.stopWhen(ctx.Done())

	exit, err := c.receive()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return exit, err
}

type caller struct {
	link   Link
	stdio  Stdio
	stop   context.CancelCauseFunc
	unread chan struct{} // one element for each stdin chunk in flight
	input  chan *pb.ExecInput
	done   chan struct{}
}

func (c *caller) receive() (*pb.ExecExit, error) {
	for {
		message, err := c.link.Recv()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("the command's stream ended before its exit code came")
		}
		if err != nil {
			return nil, err
		}
		switch output := message.GetOutput().(type) {
		case *pb.ExecOutput_Stdout:
			c.write(c.stdio.Stdout, output.Stdout)
		case *pb.ExecOutput_Stderr:
			c.write(c.stdio.Stderr, output.Stderr)
		case *pb.ExecOutput_StdinRead:
			select {
			case <-c.unread:
			default:
			}
		case *pb.ExecOutput_Exit:
			return output.Exit, nil
		case *pb.ExecOutput_Failure:
			return nil, &Error{output.Failure}
		}
	}
}

func (c *caller) write(w io.Writer, data []byte) {
	if w == nil {
		return
	}
	if _, err := w.Write(data); err != nil {
		c.stop(err)
		c.stdio.Stdout, c.stdio.Stderr = nil, nil
	}
}

// send is the only sender, as gRPC requires.
func (c *caller) send() {
	signals, resizes := c.stdio.Signals, c.stdio.Resizes
	for {
		var message *pb.ExecInput
		select {
		case <-c.done:
			return
		case message = <-c.input:
		case signal, ok := <-signals:
			if !ok {
				signals = nil
				continue
			}
			message = signalInput(signal)
		case size, ok := <-resizes:
			if !ok {
				resizes = nil
				continue
			}
			message = &pb.ExecInput{Input: &pb.ExecInput_Resize{Resize: size}}
		}
		if c.link.Send(message) != nil {
			return // Recv reports it.
		}
	}
}

func (c *caller) readStdin() {
	// Most commands have little input or none, so chunks start small.
	for size := 4 << 10; c.stdio.Stdin != nil; {
		chunk := make([]byte, size)
		n, err := c.stdio.Stdin.Read(chunk)
		if n == size {
			size = Chunk
		}
		if n > 0 && (!put(c.unread, struct{}{}, c.done) || !put(c.input, &pb.ExecInput{Input: &pb.ExecInput_Stdin{Stdin: chunk[:n]}}, c.done)) {
			return
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			c.stop(fmt.Errorf("reading the command's input: %w", err))
			return
		}
	}
	put(c.input, &pb.ExecInput{Input: &pb.ExecInput_StdinEnd{StdinEnd: &pb.StdinEnd{}}}, c.done)
}

func (c *caller) stopWhen(cancelled <-chan struct{}) {
	select {
	case <-c.done:
		return
	case <-cancelled:
	}
	if c.survives(pb.Signal_SIGNAL_TERMINATE, termGrace) && c.survives(pb.Signal_SIGNAL_KILL, killGrace) {
		c.link.Abort()
	}
}

// survives sends a signal and reports whether the command outlasts the grace.
func (c *caller) survives(signal pb.Signal, grace time.Duration) bool {
	over, input := time.After(grace), c.input
	for {
		select {
		case input <- signalInput(signal):
			input = nil
		case <-c.done:
			return false
		case <-over:
			return true
		}
	}
}

func signalInput(signal pb.Signal) *pb.ExecInput {
	return &pb.ExecInput{Input: &pb.ExecInput_Signal{Signal: signal}}
}

func put[T any](to chan<- T, value T, done <-chan struct{}) bool {
	select {
	case to <- value:
		return true
	case <-done:
		return false
	}
}

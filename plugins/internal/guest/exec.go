package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// killLimit is how long a guest may take to confirm a kill before it is given up.
const killLimit = 15 * time.Second

// The guest's numbers, whatever the host's are.
const linuxSIGINT, linuxSIGKILL, linuxSIGTERM = 2, 9, 15

var signalNumbers = map[sdk.Signal]uint32{sdk.SignalInterrupt: linuxSIGINT, sdk.SignalTerminate: linuxSIGTERM}

// call is one stream in flight.
type call struct {
	client *Client
	stream uint32
	input  *frame.Window
	output *frame.Inbox
	parts  Parts
	// shortage is guarded by the client's lock.
	shortage uint32

	done chan struct{} // closed once exit and err are set
	exit sdk.Exit
	err  error
}

// Exec implements [sdk.Executor], as the guest's own user whatever cmd.Root
// says. If ctx ends or a stream of cmd fails, it kills the command and returns
// that cause. If the guest is lost, the error is an [sdk.FailureGone].
func (c *Client) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	return c.ExecInParts(ctx, cmd, Parts{})
}

// ExecInParts is Exec with all but small inputs and outputs moved as files, for
// a sandbox that takes those faster than its stream.
func (c *Client) ExecInParts(ctx context.Context, cmd sdk.Command, parts Parts) (sdk.Exit, error) {
	start, err := encode(cmd, parts.Prefix)
	if err != nil {
		return sdk.Exit{}, err
	}
	if ctx.Err() != nil {
		return sdk.Exit{}, context.Cause(ctx)
	}
	call, err := c.open()
	if err != nil {
		return sdk.Exit{}, err
	}
	call.parts = parts
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	// Any write can block on a guest that has stopped reading, so the deadline on
	// a kill runs apart from them all.
	defer context.AfterFunc(ctx, call.awaitKill)()
	c.send(frame.Frame{Type: frame.Start, Stream: call.stream, Payload: start})
	go call.control(ctx, cmd)
	go func() {
		if err := call.feed(ctx, cmd.Stdin); err != nil {
			abort(fmt.Errorf("reading the command's input: %w", err))
		}
	}()
	if err := call.drain(ctx, cmd); err != nil {
		abort(fmt.Errorf("writing the command's output: %w", err))
	}
	<-call.done
	if ctx.Err() != nil {
		return sdk.Exit{}, context.Cause(ctx)
	}
	return call.exit, call.err
}

func encode(cmd sdk.Command, parts string) ([]byte, error) {
	if len(cmd.Argv) == 0 {
		return nil, sdk.Failf(sdk.FailureInvalid, "a command needs a program to run")
	}
	payload := frame.Command{
		Argv: cmd.Argv, Env: cmd.Env, Dir: cmd.Dir, KeepChildren: cmd.KeepChildren,
		Terminal: cmd.Terminal != nil, Size: sizeOf(cmd.Terminal), Parts: parts,
	}.Encode()
	if len(payload) > frame.MaxStart {
		return nil, sdk.Failf(sdk.FailureInvalid,
			"a command's arguments and environment take %d bytes, and the limit is %d: pass the data on its input", len(payload), frame.MaxStart)
	}
	return payload, nil
}

func sizeOf(size *sdk.TerminalSize) frame.Size {
	return frame.NewSize(size.GetColumns(), size.GetRows())
}

func (c *call) finish(exit sdk.Exit, err error) {
	c.exit, c.err = exit, err
	c.input.Close()
	c.output.Close()
	close(c.done)
}

func (c *call) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// control passes signals and sizes on, and the kill when ctx ends.
func (c *call) control(ctx context.Context, cmd sdk.Command) {
	for !c.finished() {
		select {
		case signal, open := <-cmd.Signals:
			if !open {
				cmd.Signals = nil
			} else if number, known := signalNumbers[signal]; known {
				c.client.send(frame.Number(frame.Signal, c.stream, number))
			}
		case size, open := <-cmd.Resizes:
			if !open {
				cmd.Resizes = nil
			} else {
				c.client.send(frame.Number(frame.Resize, c.stream, uint32(sizeOf(size))))
			}
		case <-ctx.Done():
			c.client.send(frame.Number(frame.Signal, c.stream, linuxSIGKILL))
			return
		case <-c.done:
		}
	}
}

func (c *call) awaitKill() {
	select {
	case <-c.done:
	case <-time.After(killLimit):
		c.client.fail(fmt.Errorf("its guest did not kill a command within %v", killLimit))
	}
}

// feed may outlive Exec by one Read, which nothing can interrupt.
func (c *call) feed(ctx context.Context, stdin io.Reader) error {
	if stdin != nil && c.parts.Prefix != "" {
		return c.feedParts(ctx, stdin)
	}
	// Most commands have little input or none, so the buffer starts small.
	buffer := make([]byte, 4<<10)
	for stdin != nil {
		n, err := stdin.Read(buffer)
		if n > 0 && !c.sendInput(frame.Stdin, buffer[:n]) {
			return nil
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if c.finished() {
			return nil
		}
		if err != nil {
			return err
		}
		if n == len(buffer) && n < frame.MaxData {
			buffer = make([]byte, frame.MaxData)
		}
	}
	c.sendInput(frame.StdinEnd, nil)
	return nil
}

func (c *call) sendInput(t frame.Type, data []byte) bool {
	f := frame.Frame{Type: t, Stream: c.stream, Payload: data}
	if !c.input.Reserve(f) || c.finished() {
		return false
	}
	c.client.send(f)
	return true
}

// drain writes both outputs from one goroutine, so they may share a writer.
func (c *call) drain(ctx context.Context, cmd sdk.Command) error {
	var fetched fetchedPart
	for f := range c.output.Frames(c.client.send) {
		sink := cmd.Stdout
		if f.Type == frame.Stderr {
			sink = cmd.Stderr
		}
		if sink == nil || f.Type == frame.Opened || f.Type == frame.StdoutEnd { // Those are a tunnel's.
			continue
		}
		if f.Type == frame.StdoutPart {
			if err := fetched.next(ctx, c.parts, f); err != nil {
				return err
			}
			f.Payload = fetched.data
		}
		if _, err := sink.Write(f.Payload); err != nil {
			return err
		}
	}
	return nil
}

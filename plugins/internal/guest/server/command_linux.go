package server

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

// Exit codes, as a shell gives them.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// command is one stream of the connection.
type command struct {
	stream uint32
	spec   frame.Command
	send   func(frame.Frame)

	input   *frame.Inbox
	output  *frame.Window
	signals chan syscall.Signal
	resizes chan frame.Size
	killed  chan struct{}
}

func newCommand(stream uint32, spec frame.Command, send func(frame.Frame)) *command {
	return &command{
		stream: stream, spec: spec, send: send,
		input: frame.NewInbox(), output: frame.NewWindow(),
		signals: make(chan syscall.Signal, 16), resizes: make(chan frame.Size, 1), killed: make(chan struct{}, 1),
	}
}

// deliver takes a frame from the host without waiting.
func (c *command) deliver(f frame.Frame) error {
	switch f.Type {
	case frame.Stdin, frame.StdinPart, frame.StdinEnd:
		return c.input.Put(f)
	case frame.Credit:
		return c.output.Grant(f)
	case frame.Signal:
		n, err := f.Number()
		if signal := syscall.Signal(n); signal == syscall.SIGKILL {
			c.output.Close() // Its Exit must not wait for a consumer that is stuck.
			offer(c.killed, struct{}{})
		} else if err == nil {
			offer(c.signals, signal)
		}
		return err
	case frame.Resize:
		n, err := f.Number()
		select {
		case <-c.resizes: // Only the latest size matters.
		default:
		}
		offer(c.resizes, frame.Size(n))
		return err
	}
	return nil
}

func offer[T any](queue chan<- T, value T) {
	select {
	case queue <- value:
	default:
	}
}

// run returns the exit code, once the command's own output has been sent.
func (c *command) run(family *family, watch *watch) int {
	defer c.input.Close()
	frames, emit := c.input.Frames(c.send), c.emit
	if c.spec.Parts != "" {
		parts := &parts{command: c}
		defer parts.finish()
		frames, emit = parts.unpack(frames), parts.pack
	}
	before := countShortages(watch)
	reportShortage := func() {
		if flags := countShortages(watch).since(before); flags != 0 {
			c.send(frame.Number(frame.Shortage, c.stream, flags))
		}
	}
	streams, child, err := c.start(family)
	if err != nil {
		reportShortage()
		return c.refuse(err)
	}
	go streams.feed(frames)
	var copying sync.WaitGroup
	for _, out := range streams.outputs {
		copying.Go(func() { out.forward(emit) })
	}

	status := c.supervise(family, child, streams)
	reportShortage()
	if !c.spec.KeepChildren {
		family.kill(child)
	}
	streams.interrupt()
	copying.Wait()
	streams.abandon()
	if len(c.killed) > 0 {
		family.kill(child) // The kill came while the last output was being sent.
	}

	if status.Signaled() {
		return exitSignalled + int(status.Signal())
	}
	return status.ExitStatus()
}

func (c *command) start(family *family) (*stdio, *child, error) {
	if c.spec.Dir != "" {
		// The kernel's error would not say whether the folder or the program is missing.
		if _, err := os.Stat(c.spec.Dir + "/."); err != nil {
			return nil, nil, fmt.Errorf("cannot work in %s: %s", c.spec.Dir, errors.Unwrap(err).Error())
		}
	}
	env := overlay(os.Environ(), c.spec.Env)
	program, err := lookPath(c.spec.Argv[0], c.spec.Dir, env)
	if err != nil {
		return nil, nil, err
	}
	streams, err := openStdio(c.spec)
	if err != nil {
		return nil, nil, err
	}
	defer streams.closeTheirs()
	child, err := family.spawn(program, c.spec.Argv, &syscall.ProcAttr{
		Dir: c.spec.Dir, Env: env, Files: streams.theirs(),
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: c.spec.Terminal},
	})
	if err != nil {
		streams.closeOurs()
		if errors.Is(err, syscall.ENOENT) {
			err = fmt.Errorf("it or its interpreter is %w", errNotFound)
		}
		return nil, nil, err
	}
	return streams, child, nil
}

// refuse reports a command that did not start as a shell would.
func (c *command) refuse(err error) int {
	message := fmt.Appendf(nil, "%.1024s: %.4096s\n", c.spec.Argv[0], err.Error())
	if c.spec.Terminal {
		c.emit(frame.Stdout, message)
	} else {
		c.emit(frame.Stderr, message)
	}
	if errors.Is(err, errNotFound) {
		return exitNotFound
	}
	return exitCannotRun
}

func (c *command) supervise(family *family, child *child, streams *stdio) syscall.WaitStatus {
	for {
		select {
		case status := <-child.exited:
			return status
		case signal := <-c.signals:
			family.signal(child, signal)
		case <-c.killed:
			family.kill(child)
		case size := <-c.resizes:
			streams.resize(size)
		}
	}
}

func (c *command) emit(t frame.Type, data []byte) {
	if f := (frame.Frame{Type: t, Stream: c.stream, Payload: data}); c.output.Reserve(f) {
		c.send(f)
	}
}

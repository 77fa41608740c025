package conformance

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// maxOutput is far above what any case has a command write.
const maxOutput = 2 * bulkSize

// idle is a script that waits, and lets the shell's traps run. If a provider fails to
// stop it, it ends with the workspace.
const idle = `while [ -d "$PWD" ]; do sleep 1; done`

func program(argv ...string) *pb.ExecStart { return &pb.ExecStart{Argv: wire.Bytes(argv)} }

func sh(script string, args ...string) *pb.ExecStart {
	return program(append([]string{"sh", "-c", script, "sh"}, args...)...)
}

// capture keeps one of a command's streams, and holds it to the protocol's limit.
type capture struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(p) > wire.Chunk:
		return 0, fmt.Errorf("one message carried %d bytes of output, and the limit is %d", len(p), wire.Chunk)
	case c.text.Len() > maxOutput:
		return 0, fmt.Errorf("over %d MiB of output came, which the command did not write", maxOutput>>20)
	}
	return c.text.Write(p)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// command is one that has been started. It is stopped when its case ends.
type command struct {
	name           string
	stdout, stderr capture
	signals        chan pb.Signal
	resizes        chan *pb.TerminalSize

	done chan struct{}
	code int
	err  error
}

func (b *box) start(ctx context.Context, start *pb.ExecStart, stdin io.Reader) *command {
	c := &command{
		name:    "running " + quote(commandLine(start)),
		signals: make(chan pb.Signal, 1), resizes: make(chan *pb.TerminalSize, 1), done: make(chan struct{}),
	}
	go func() {
		defer close(c.done)
		exit, err := b.Exec(ctx, start, wire.Stdio{Stdin: stdin, Stdout: &c.stdout, Stderr: &c.stderr, Signals: c.signals, Resizes: c.resizes})
		c.code, c.err = int(exit.GetCode()), err
	}()
	return c
}

// converse starts a command whose input stays open until the case ends, and
// returns the way to write to that.
func (b *box) converse(ctx context.Context, start *pb.ExecStart) (c *command, say func(string)) {
	stdin, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = writer.Close() })
	return b.start(ctx, start, stdin), func(text string) {
		_, _ = io.WriteString(writer, text) // The command's answer shows whether it arrived.
	}
}

// says waits until the command has written text, while it is still running or by its end.
func (c *command) says(text string) error {
	for ended := false; !strings.Contains(c.stdout.String(), text); {
		if ended {
			if c.err != nil {
				return fmt.Errorf("%s: its output was %s, without %q: %w", c.name, quote(c.stdout.String()), text, c.err)
			}
			return fmt.Errorf("%s: it exited with code %d, and its output was %s, without %q%s", c.name, c.code, quote(c.stdout.String()), text, c.complaint())
		}
		select {
		case <-c.done:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (c *command) complaint() string {
	if said := c.stderr.String(); said != "" {
		return "; its standard error was " + quote(said)
	}
	return ""
}

func (c *command) wait() error {
	<-c.done
	return during(c.name, c.err)
}

func (c *command) exits(code int) error {
	if err := c.wait(); err != nil || c.code == code {
		return err
	}
	return fmt.Errorf("%s: the exit code was %d; want %d%s", c.name, c.code, code, c.complaint())
}

// prints wants the command to succeed with exactly that standard output.
func (c *command) prints(want string) error {
	if err := c.exits(0); err != nil {
		return err
	}
	return during(c.name, same("its output", c.stdout.String(), want))
}

// expect runs a command without input, and wants it to succeed with that output.
func (b *box) expect(ctx context.Context, start *pb.ExecStart, want string) error {
	return b.start(ctx, start, nil).prints(want)
}

// output runs a command that should succeed.
func (b *box) output(ctx context.Context, start *pb.ExecStart) (string, error) {
	c := b.start(ctx, start, nil)
	err := c.exits(0)
	return c.stdout.String(), err
}

// steps runs each in turn, until one fails.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

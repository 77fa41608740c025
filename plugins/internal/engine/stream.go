package engine

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

// maxComplaint is how much of a process's standard error an error quotes.
const maxComplaint = 2 << 10

// stream is the standard input and output of a process in a container.
type stream struct {
	attached types.HijackedResponse
	stdout   *io.PipeReader
	stderr   *tail.Buffer
	done     chan struct{}
	// padded is set where the engine looks for [detachKeys].
	padded bool
}

func newStream(attached types.HijackedResponse) *stream {
	stdout, sink := io.Pipe()
	s := &stream{attached: attached, stdout: stdout, stderr: tail.New(maxComplaint), done: make(chan struct{})}
	go func() {
		_, err := stdcopy.StdCopy(sink, s.stderr, attached.Reader)
		close(s.done)
		sink.CloseWithError(err)
	}()
	return s
}

func (s *stream) Read(p []byte) (int, error) { return s.stdout.Read(p) }

// Write takes one whole frame.
func (s *stream) Write(p []byte) (int, error) {
	n, err := s.attached.Conn.Write(p)
	if err == nil && s.padded && bytes.HasSuffix(p, []byte{detachKey}) {
		err = frame.NewWriter(s.attached.Conn).Send(frame.Frame{})
	}
	return n, err
}

func (s *stream) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// finish ends the process's input, and waits for its output to end.
func (s *stream) finish(ctx context.Context) {
	if half, ok := s.attached.Conn.(types.CloseWriter); ok && half.CloseWrite() == nil {
		select {
		case <-s.done:
		case <-ctx.Done():
		}
	}
}

func (s *stream) Close() error {
	s.attached.Close()
	return s.stdout.Close()
}

// explain adds what the process said, if anything, to an error about it.
func (s *stream) explain(err error) error {
	if said := s.stderr.String(); said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}

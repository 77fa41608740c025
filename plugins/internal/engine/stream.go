package engine

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const (
	// maxComplaint is how much of a process's standard error an error quotes.
	maxComplaint = 2 << 10
	createLimit  = 2 * time.Minute
)

// stream is the standard input and output of a process in a container.
type stream struct {
	attached types.HijackedResponse
	stdout   *io.PipeReader
	stderr   *tail.Buffer
	ended    atomic.Bool
}

func newStream(attached types.HijackedResponse) *stream {
	stdout, sink := io.Pipe()
	s := &stream{attached: attached, stdout: stdout, stderr: tail.New(maxComplaint)}
	go func() {
		_, err := stdcopy.StdCopy(sink, s.stderr, attached.Reader)
		s.ended.Store(true)
		sink.CloseWithError(err)
	}()
	return s
}

func (s *stream) Read(p []byte) (int, error)  { return s.stdout.Read(p) }
func (s *stream) Write(p []byte) (int, error) { return s.attached.Conn.Write(p) }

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

// start makes a container and starts it, attached from its first byte.
func (e *engine) start(ctx context.Context, s spec, warn func(string)) (*stream, error) {
	// The engine finishes a request that we abandon, and Destroy could then look
	// for the container before it exists.
	createCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), createLimit)
	defer cancel()
	create, attach := e.createDocker, e.attachDocker
	if e.podman {
		create, attach = e.createPodman, e.attachPodman
	}
	made, err := create(createCtx, s)
	if err != nil {
		return nil, err
	}
	for _, warning := range made.Warnings {
		warn(warning)
	}
	attached, err := attach(ctx, made.ID)
	if err != nil {
		return nil, err
	}
	if err := e.ContainerStart(ctx, made.ID, container.StartOptions{}); err != nil {
		attached.Close()
		return nil, err
	}
	return newStream(attached), nil
}

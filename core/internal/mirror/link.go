package mirror

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

//go:embed far.sh
var farSide string

// Link is the way to a sandbox.
type Link struct {
	Exec wire.Handler
	// Far is a folder there, outside the workspace, for the Mirror alone.
	Far string
	// Moved is told of all bytes as they travel, either way, from any goroutine.
	Moved func(bytes int)
}

// LinkError is a command that was cut off, as opposed to one that failed.
type LinkError struct{ Err error }

func (e *LinkError) Error() string { return e.Err.Error() }
func (e *LinkError) Unwrap() error { return e.Err }

type meter struct {
	link  Link
	watch *watchdog.Watch
}

func (m meter) Write(data []byte) (int, error) {
	m.link.Moved(len(data))
	return m.watch.Write(data)
}

func (l Link) script() string { return path.Join(l.Far, "far.sh") }

func (l Link) far(r Repository, names ...string) string {
	return path.Join(append([]string{l.Far, strconv.Itoa(r.Private.Position)}, names...)...)
}

func (l Link) install(ctx context.Context) error {
	return l.sh(ctx, strings.NewReader(farSide), io.Discard, "-c", `mkdir -p "${0%/*}" && cat >"$0" && sh "$0" check "${0%/*}"`, l.script())
}

// run runs one of far.sh's verbs.
func (l Link) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	const start = `[ -e "$0" ] && exec sh "$0" "$@"; echo "${0%/*} has been deleted, with the agent's git directory" >&2; exit 1`
	return l.sh(ctx, stdin, stdout, append([]string{"-c", start, l.script()}, args...)...)
}

// sh runs under the context's watchdog.
func (l Link) sh(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	ctx, watch := watchdog.Step(ctx)
	defer watch.Stop()
	moving, said := meter{l, watch}, tail.New(2<<10)
	stdio := wire.Stdio{Stdout: io.MultiWriter(moving, stdout), Stderr: io.MultiWriter(moving, said)}
	if stdin != nil {
		stdio.Stdin = io.TeeReader(stdin, moving)
	}
	exit, err := l.Exec(ctx, &pb.ExecStart{
		Argv: wire.Bytes(append([]string{"sh"}, args...)), Env: wire.Bytes([]string{"OPERATION_FILES=" + strings.Join(git.OperationMarks(), " ")}), Bulk: true,
	}, stdio)
	switch {
	case err != nil:
		return &LinkError{err}
	case exit.GetCode() != 0:
		return fmt.Errorf("in the sandbox, exit %d: %s", exit.GetCode(), git.WithoutProgress(said.String()))
	}
	return nil
}

// feed runs a verb with what write produces on its standard input.
func (l Link) feed(ctx context.Context, write func(context.Context, io.Writer) error, args ...string) error {
	reader, writer := io.Pipe()
	// While the writer waits for the sandbox, it is the command that is watched.
	writing, stop := context.WithCancel(watchdog.With(ctx, watchdog.Limit{}))
	defer stop()
	var both errgroup.Group
	both.Go(func() error {
		err := write(writing, writer)
		writer.CloseWithError(err)
		return err
	})
	// Git may count a long history for minutes before it writes anything.
	input := bufio.NewReader(reader)
	if _, err := input.Peek(1); err != nil {
		return cmp.Or(both.Wait(), err)
	}
	err := l.run(ctx, input, io.Discard, args...)
	if err != nil {
		stop()
	}
	reader.Close()
	// A reader may stop at the end of its data, ahead of the padding.
	if writeErr := both.Wait(); err == nil && !errors.Is(writeErr, io.ErrClosedPipe) {
		return writeErr
	}
	return err
}

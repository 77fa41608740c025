package core

import (
	"context"
	"fmt"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// errand runs a command of ours, not the agent's, that must succeed.
func (a *agent) errand(ctx context.Context, start *pb.ExecStart, stdin io.Reader, stdout io.Writer) error {
	return a.request.errand(ctx, a.exec, start, stdin, stdout)
}

func (r *request) errand(ctx context.Context, exec wire.Handler, start *pb.ExecStart, stdin io.Reader, stdout io.Writer) error {
	ctx, watch := timeout("moving the agent's files", "collect-timeout", r.CollectTimeout).Start(ctx)
	defer watch.Stop()
	said := tail.New(2 << 10)
	exit, err := exec(ctx, start, wire.Stdio{Stdin: progressOf(stdin, watch), Stdout: io.MultiWriter(watch, stdout), Stderr: said})
	if err == nil && exit.GetCode() != 0 {
		return &errandError{code: int(exit.GetCode()), said: said.String()}
	}
	return err
}

type errandError struct {
	code int
	said string
}

func (e *errandError) Error() string { return fmt.Sprintf("exit %d: %s", e.code, e.said) }

func progressOf(stdin io.Reader, watch *watchdog.Watch) io.Reader {
	if stdin == nil {
		return nil
	}
	return io.TeeReader(stdin, watch)
}

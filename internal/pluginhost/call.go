package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// answerLimit bounds the calls that should be quick.
	answerLimit = time.Minute
	// pulseLimit bounds the one that only shows that a plugin is alive.
	pulseLimit = 10 * time.Second
)

var (
	errNoAnswer = errors.New("it did not answer within a minute")
	errCrashed  = errors.New("it crashed")
)

// ask makes a call that should be quick.
func ask[Request, Response any](
	ctx context.Context, p *Provider, call func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (Response, error) {
	ctx, cancel := answering(ctx)
	defer cancel()
	response, err := call(ctx, request)
	if status.Code(err) == codes.Unimplemented {
		return response, p.plugin.process.failed("lacks a call", errors.ErrUnsupported)
	}
	return response, p.explain(ctx, err)
}

func answering(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, answerLimit, errNoAnswer)
}

// hangs reports whether the plugin has ceased to answer, even if ctx has ended.
func (p *Provider) hangs(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pulseLimit)
	defer cancel()
	_, err := p.common().Describe(ctx, &pb.DescribeRequest{})
	return status.Code(err) == codes.DeadlineExceeded
}

// explain turns an error of gRPC's into one for a person.
func (p *Provider) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); errors.Is(cause, errNoAnswer) {
		return p.plugin.process.failed("hangs", cause)
	} else if cause != nil {
		return cause
	}
	if failure := wire.Carried(err); failure != nil {
		if failure.GetClass() == pb.FailureClass_FAILURE_CLASS_INVALID {
			return refusal.Of(&wire.Error{Failure: failure})
		}
		return &wire.Error{Failure: failure}
	}
	plain, ok := status.FromError(err)
	if !ok {
		return err
	}
	process := p.plugin.process
	if code := plain.Code(); code == codes.Unavailable || code == codes.Canceled || code == codes.Internal {
		// A dying process closes its socket a moment before it is reaped.
		select {
		case <-process.exited:
			return process.failed("ended", fmt.Errorf("%w (%s)", errCrashed, process.cmd.ProcessState))
		case <-time.After(2 * time.Second):
		}
	}
	return process.failed("failed", errors.New(plain.Message()))
}

// Class returns the class of the provider's failure that err carries, if any.
func Class(err error) pb.FailureClass { return wire.Carried(err).GetClass() }

// Lost reports whether err says that a sandbox, or its plugin, is no more.
func Lost(err error) bool {
	return errors.Is(err, errCrashed) || Class(err) == pb.FailureClass_FAILURE_CLASS_GONE
}

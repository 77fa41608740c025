package core

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// invoke runs the agent once, under its two timeouts and its allowance.
func (a *agent) invoke(ctx context.Context, prompt string) (*listener, error) {
	r := a.request
	ctx, unbind := r.allowance.Bind(ctx)
	defer unbind()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	ctx, clock := startAgentClock(ctx, r.IdleTimeout, r.CompletionTimeout)
	defer clock.stop()
	heard := newListener(r, a.log, prompt, clock)
	defer heard.meter.settle()
	defer a.keepDrafts(ctx)()

	err := r.agent.Invoke(ctx, pluginhost.Invocation{
		Options: r.agent.options.JSON,
		Start:   &pb.RunStart{Situation: a.situation()},
		Prompt:  prompt,
		Exec: func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
			// An agent can be at work for long without saying anything that makes an event.
			stdio.Stdout, stdio.Stderr = io.MultiWriter(clock, stdio.Stdout), io.MultiWriter(clock, stdio.Stderr)
			exit, err := a.exec(ctx, start, stdio)
			if _, lost := errors.AsType[*SandboxError](err); lost {
				abort(err) // The agent's provider would pass it off as the agent's failure.
			}
			return exit, err
		},
		OnEvent: heard.hear,
		Ask:     a.answerer(),
	})
	heard.endMessage()
	err = cmp.Or(err, heard.meter.overdrawn)
	_, limited := errors.AsType[*LimitError](err)
	switch _, signalled := heard.signals.Signal(); {
	case errors.Is(err, errLingered):
		a.log.warn("the agent gave its signal but did not exit within the completion timeout, so it was stopped")
		return heard, nil
	case limited && signalled:
		return heard, nil
	case err == nil:
		if warning := heard.meter.blindSpot(); warning != "" {
			a.log.warn(warning)
		}
	}
	failure := wire.Carried(err)
	if failure == nil || ctx.Err() != nil {
		return heard, err
	}
	failed := &AgentError{Agent: r.agent.Name(), Class: failure.GetClass(), Message: a.log.redact(failure.GetMessage())}
	if at := failure.GetRetryAt(); at != nil {
		failed.RetryAt = at.AsTime()
	}
	return heard, failed
}

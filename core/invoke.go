package core

import (
	"context"
	"errors"
	"io"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// invoke runs the agent once, under its two timeouts.
func (it *iteration) invoke(ctx context.Context, prompt string) (*listener, error) {
	r, s := it.request, it.sandbox
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	ctx, clock := startAgentClock(ctx, r.IdleTimeout, r.CompletionTimeout)
	defer clock.stop()
	heard := newListener(r, it.log, prompt, clock)
	defer heard.endMessage()

	env := s.agentEnv(r, it.number)
	err := r.agent.Invoke(ctx, pluginhost.Invocation{
		Options: r.agent.options.JSON,
		Start:   &pb.RunStart{Situation: &pb.Situation{Workspace: s.box.GetWorkspace(), Home: s.box.GetHome(), Env: wire.Bytes(only(r.declared(), env).List())}},
		Prompt:  prompt,
		Exec: func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
			// An agent can be at work for long without saying anything that makes an event.
			stdio.Stdout, stdio.Stderr = io.MultiWriter(clock, stdio.Stdout), io.MultiWriter(clock, stdio.Stderr)
			exit, err := s.exec(ctx, env, start, stdio)
			if _, lost := errors.AsType[*SandboxError](err); lost {
				abort(err) // The agent's provider would pass it off as the agent's failure.
			}
			return exit, err
		},
		OnEvent: heard.hear,
	})
	if errors.Is(err, errLingered) {
		it.log.warn("the agent gave its signal but did not exit within the completion timeout, so it was stopped")
		return heard, nil
	}
	failure := wire.Carried(err)
	if failure == nil || ctx.Err() != nil {
		return heard, err
	}
	failed := &AgentError{Agent: r.agent.Name(), Class: failure.GetClass(), Message: it.log.redact(failure.GetMessage())}
	if at := failure.GetRetryAt(); at != nil {
		failed.RetryAt = at.AsTime()
	}
	return heard, failed
}

func only(declared []*pb.Variable, env environment.Vars) environment.Vars {
	picked := environment.Vars{}
	for _, variable := range declared {
		if value, set := env[variable.GetName()]; set {
			picked[variable.GetName()] = value
		}
	}
	return picked
}

package pluginhost

import (
	"context"
	"errors"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Invocation is one iteration of an agent, as its provider sees it.
type Invocation struct {
	Options []byte
	Start   *pb.RunStart
	Prompt  string
	// Exec runs the provider's commands in the sandbox.
	Exec wire.Handler
	// OnEvent is called for one event at a time, and holds the agent back while it runs.
	OnEvent func(*pb.AgentEvent)
	// Ask is nil unless a person is there to answer. Events wait while it runs, so
	// that nothing is printed over the question.
	Ask func(context.Context, *pb.Question) (string, error)
}

// Invoke runs an agent. When it returns, none of the agent's commands is running.
func (p *Provider) Invoke(ctx context.Context, invocation Invocation) error {
	streaming, cancel := context.WithCancel(ctx)
	r := &relay{exec: invocation.Exec, commands: map[uint64]*wire.Callee{}}
	defer r.running.Wait()
	defer cancel()
	stream, err := p.agents().Run(streaming)
	if err != nil {
		return p.explain(ctx, err)
	}
	r.send = wire.Serialize(stream.Send)
	invocation.Start.Config, invocation.Start.Attended = p.config(invocation.Options), invocation.Ask != nil
	r.begin(invocation)

	for {
		response, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && ctx.Err() != nil && p.hangs(ctx):
			// The agent may only have seemed idle.
			return errors.Join(context.Cause(ctx), p.plugin.process.failed("hangs", errors.New("it has stopped answering")))
		case err != nil:
			return p.explain(ctx, err)
		case response.GetEvent() != nil:
			invocation.OnEvent(response.GetEvent())
		case response.GetQuestion() != nil:
			r.answer(ctx, invocation, response.GetQuestion())
		case response.GetExec() != nil:
			if err := r.deliver(streaming, response.GetExec()); err != nil {
				return p.plugin.process.failed("broke the protocol", err)
			}
		}
	}
}

// Prepare returns the files that an agent needs in its home.
func (p *Provider) Prepare(ctx context.Context, options []byte, situation *pb.Situation, interactive bool) (*pb.PrepareResponse, error) {
	return ask(ctx, p, p.agents().Prepare, &pb.PrepareRequest{Config: p.config(options), Situation: situation, Interactive: interactive})
}

// Interact returns the command line of an agent's terminal interface.
func (p *Provider) Interact(ctx context.Context, options []byte, situation *pb.Situation, prompt string) (*pb.InteractResponse, error) {
	return ask(ctx, p, p.agents().Interact, &pb.InteractRequest{Config: p.config(options), Situation: situation, Prompt: []byte(prompt)})
}

// LocateSession returns the commands that move one of an agent's sessions.
func (p *Provider) LocateSession(ctx context.Context, options []byte, situation *pb.Situation, id string) (*pb.LocateSessionResponse, error) {
	return ask(ctx, p, p.agents().LocateSession, &pb.LocateSessionRequest{Config: p.config(options), Situation: situation, Id: id})
}

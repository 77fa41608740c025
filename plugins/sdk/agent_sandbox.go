package sdk

import (
	"context"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// hostSandbox is the sandbox as an agent provider reaches it: through the host,
// with all its commands on the one stream.
type hostSandbox struct {
	alive context.Context
	send  func(*pb.RunResponse) error

	mu       sync.Mutex
	lastID   uint64
	commands map[uint64]*hostCommand
}

type hostCommand struct {
	output chan *pb.ExecOutput
	over   <-chan struct{}
}

func (h *hostSandbox) emit(event Event) {
	event.sendTo(func(e *pb.AgentEvent) {
		// A broken stream ends the provider's context, which is how it learns.
		_ = h.send(&pb.RunResponse{Response: &pb.RunResponse_Event{Event: e}})
	})
}

func (h *hostSandbox) Exec(ctx context.Context, cmd Command) (Exit, error) {
	link, abort := context.WithCancel(h.alive)
	defer abort()
	command := &hostCommand{output: make(chan *pb.ExecOutput, 4), over: link.Done()}
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	h.commands[id] = command
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.commands, id)
	}()

	exit, err := wire.Call(ctx, wire.Link{
		Send: func(input *pb.ExecInput) error {
			return h.send(&pb.RunResponse{Response: &pb.RunResponse_Exec{Exec: &pb.AgentExecInput{Id: id, Input: input}}})
		},
		Recv: func() (*pb.ExecOutput, error) {
			select {
			case output := <-command.output:
				return output, nil
			case <-link.Done():
				return nil, context.Cause(link)
			}
		},
		Abort: abort,
	}, cmd.start(), cmd.stdio())
	if err != nil && ctx.Err() == nil {
		err = fromHost(err)
	}
	return exitFromWire(exit), err
}

// dispatch hands each of the host's messages to its command. Waiting for a slow
// one is the back-pressure that keeps memory flat.
func (h *hostSandbox) dispatch(stream pb.AgentService_RunServer, answered func(*pb.Answer)) error {
	for {
		request, err := stream.Recv()
		if err != nil {
			return err
		}
		if answer := request.GetAnswer(); answer != nil {
			answered(answer)
			continue
		}
		h.mu.Lock()
		command := h.commands[request.GetExec().GetId()]
		h.mu.Unlock()
		if command == nil {
			continue
		}
		select {
		case command.output <- request.GetExec().GetOutput():
		case <-command.over:
		}
	}
}

package pluginhost

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// maxCommands is how many commands an agent provider may run at once.
const maxCommands = 256

// relay runs in the sandbox the commands that arrive on an agent's stream.
type relay struct {
	exec    wire.Handler
	send    func(*pb.RunRequest) error
	running sync.WaitGroup

	mu       sync.Mutex
	commands map[uint64]*wire.Callee
}

// begin sends the opening messages. If that fails, receiving tells why.
func (r *relay) begin(invocation Invocation) {
	err := r.send(&pb.RunRequest{Request: &pb.RunRequest_Start{Start: invocation.Start}})
	for rest := invocation.Prompt; err == nil && rest != ""; {
		n := min(len(rest), wire.Chunk)
		err, rest = r.send(&pb.RunRequest{Request: &pb.RunRequest_Prompt{Prompt: []byte(rest[:n])}}), rest[n:]
	}
	_ = r.send(&pb.RunRequest{Request: &pb.RunRequest_PromptEnd{PromptEnd: &pb.PromptEnd{}}})
}

func (r *relay) answer(ctx context.Context, invocation Invocation, question *pb.Question) {
	answer := &pb.Answer{Declined: true}
	if invocation.Ask != nil {
		text, err := invocation.Ask(ctx, question)
		answer = &pb.Answer{Text: strings.ToValidUTF8(text, "\uFFFD"), Declined: err != nil}
	}
	_ = r.send(&pb.RunRequest{Request: &pb.RunRequest_Answer{Answer: answer}}) // If that fails, receiving tells why.
}

func (r *relay) deliver(ctx context.Context, message *pb.AgentExecInput) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	id, start := message.GetId(), message.GetInput().GetStart()
	callee := r.commands[id]
	switch {
	case start == nil && callee == nil:
		return nil // It crossed the command's exit.
	case start == nil:
		return callee.Deliver(message.GetInput())
	case callee != nil:
		return fmt.Errorf("it used the id %d for two commands at once", id)
	case len(r.commands) >= maxCommands:
		return fmt.Errorf("it ran more than %d commands at once: it must wait for one to end", maxCommands)
	}
	callee = wire.NewCallee(func(output *pb.ExecOutput) error {
		return r.send(&pb.RunRequest{Request: &pb.RunRequest_Exec{Exec: &pb.AgentExecOutput{Id: id, Output: output}}})
	})
	r.commands[id] = callee
	r.running.Go(func() {
		_ = callee.Serve(ctx, start, r.exec) // Invoke meets a broken stream too.
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.commands, id)
	})
	return nil
}

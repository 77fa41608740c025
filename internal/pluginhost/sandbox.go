package pluginhost

import (
	"context"
	"errors"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Box is a live sandbox.
type Box struct {
	*pb.Created
	provider *Provider
	id       string
}

// Create makes a sandbox. Whether or not it succeeds, Destroy must follow.
func (p *Provider) Create(ctx context.Context, options []byte, request *pb.CreateRequest, notify func(string)) (*Box, error) {
	request.Config = p.config(options)
	return connect(ctx, p, request.GetId(), notify, func(ctx context.Context) (func() (*pb.CreateResponse, error), error) {
		stream, err := p.sandboxes().Create(ctx, request)
		return func() (*pb.CreateResponse, error) { return stream.Recv() }, err
	})
}

// progress is a message of Create or Attach.
type progress interface {
	GetNotice() string
	GetCreated() *pb.Created
}

func connect[M progress](ctx context.Context, p *Provider, id string, notify func(string), call func(context.Context) (func() (M, error), error)) (*Box, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	receive, err := call(ctx)
	for err == nil {
		var response M
		if response, err = receive(); response.GetCreated() != nil {
			return &Box{Created: response.GetCreated(), provider: p, id: id}, nil
		}
		if notice := response.GetNotice(); notice != "" {
			notify(notice)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, p.plugin.process.failed("failed", errors.New("it ended the call without a sandbox"))
	}
	return nil, p.explain(ctx, err)
}

// Destroy removes a sandbox, in a new process of the plugin if its own has died.
func (p *Provider) Destroy(ctx context.Context, options []byte, sandbox *pb.SandboxRef) error {
	request := &pb.DestroyRequest{Config: p.config(options), Sandbox: sandbox}
	destroy := func() error {
		p, release, err := p.revived(ctx)
		if err != nil {
			return err
		}
		defer release()
		_, err = ask(ctx, p, p.sandboxes().Destroy, request)
		return err
	}
	wasAlive := !p.plugin.broken()
	err := destroy()
	if err != nil && wasAlive && p.plugin.broken() {
		return destroy()
	}
	return err
}

// Exec runs a command in the sandbox. If ctx ends, it stops the command and its
// descendants before it returns the cause.
func (b *Box) Exec(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
	link, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	stream, err := b.provider.sandboxes().Exec(link)
	if err != nil {
		return nil, b.provider.explain(ctx, err)
	}
	id := b.id
	exit, err := wire.Call(ctx, wire.Link{
		Send: func(input *pb.ExecInput) error {
			request := &pb.ExecRequest{SandboxId: id, Input: input}
			id = ""
			return stream.Send(request)
		},
		Recv: func() (*pb.ExecOutput, error) {
			response, err := stream.Recv()
			return response.GetOutput(), err
		},
		Abort: abort,
	}, start, stdio)
	return exit, b.provider.explain(ctx, err)
}

package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// maxListed is how many sandboxes a provider may list.
const maxListed = 1_000_000

// Attach connects to a sandbox that exists, in place of any earlier connection.
func (p *Provider) Attach(ctx context.Context, options []byte, sandbox *pb.SandboxRef, notify func(string)) (*Box, error) {
	return connect(ctx, p, sandbox.GetId(), notify, func(ctx context.Context) (func() (*pb.AttachResponse, error), error) {
		stream, err := p.sandboxes().Attach(ctx, &pb.AttachRequest{Config: p.config(options), Sandbox: sandbox})
		return func() (*pb.AttachResponse, error) { return stream.Recv() }, err
	})
}

// Detach ends the connection and its commands, and leaves the sandbox.
func (b *Box) Detach(ctx context.Context) error {
	_, err := ask(ctx, b.provider, b.provider.sandboxes().Detach, &pb.DetachRequest{Id: b.id})
	return err
}

// Extend has a sandbox last so long from now if it can, and returns when it will end.
func (p *Provider) Extend(ctx context.Context, options []byte, sandbox *pb.SandboxRef, lifetime time.Duration) (time.Time, error) {
	response, err := ask(ctx, p, p.sandboxes().Extend, &pb.ExtendRequest{Config: p.config(options), Sandbox: sandbox, Lifetime: durationpb.New(lifetime)})
	return response.GetEndsAt().AsTime(), err
}

// ExposePort returns where a port of a sandbox is reached.
func (p *Provider) ExposePort(ctx context.Context, options []byte, sandbox *pb.SandboxRef, port uint16) (*pb.ExposePortResponse, error) {
	return ask(ctx, p, p.sandboxes().ExposePort, &pb.ExposePortRequest{Config: p.config(options), Sandbox: sandbox, Port: uint32(port)})
}

// List returns the sandboxes that exist where the options lead.
func (p *Provider) List(ctx context.Context, options []byte) ([]*pb.ListResponse, error) {
	ctx, cancel := answering(ctx)
	defer cancel()
	stream, err := p.sandboxes().List(ctx, &pb.ListRequest{Config: p.config(options)})
	var all []*pb.ListResponse
	for err == nil {
		var one *pb.ListResponse
		if one, err = stream.Recv(); errors.Is(err, io.EOF) {
			return all, nil
		}
		if all = append(all, one); len(all) > maxListed {
			return nil, fmt.Errorf("%s lists more than %d sandboxes", p.Name(), maxListed)
		}
	}
	return nil, p.explain(ctx, err)
}

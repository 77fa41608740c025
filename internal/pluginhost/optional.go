package pluginhost

import (
	"context"
	"errors"
	"io"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// These calls are for a provider that declares them.

// Explain returns facts about how the provider would work here, if it has any.
func (p *Provider) Explain(ctx context.Context, options []byte) ([]string, error) {
	response, err := ask(ctx, p, p.common().Explain, &pb.ExplainRequest{Config: p.config(options)})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	return response.GetFacts(), err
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

// RemoveImage removes a sandbox provider's image.
func (p *Provider) RemoveImage(ctx context.Context, options []byte, name string) (*pb.RemoveImageResponse, error) {
	return ask(ctx, p, p.sandboxes().RemoveImage, &pb.RemoveImageRequest{Config: p.config(options), Name: name})
}

// BuildImage builds a sandbox provider's image, and returns its name.
func (p *Provider) BuildImage(ctx context.Context, options []byte, request *pb.BuildImageRequest, progress func(string)) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request.Config = p.config(options)
	stream, err := p.sandboxes().BuildImage(ctx, request)
	for err == nil {
		var response *pb.BuildImageResponse
		if response, err = stream.Recv(); response.GetImage() != "" {
			return response.GetImage(), nil
		}
		progress(string(response.GetProgress()))
	}
	if errors.Is(err, io.EOF) {
		return "", p.plugin.process.failed("failed", errors.New("it ended BuildImage without an image"))
	}
	return "", p.explain(ctx, err)
}

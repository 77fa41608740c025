package pluginhost

import (
	"context"
	"errors"
	"io"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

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

package sdk

import (
	"bytes"
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func (s *sandboxServer) BuildImage(request *pb.BuildImageRequest, stream pb.SandboxService_BuildImageServer) error {
	send := progressWriter(wire.Serialize(stream.Send))
	build := BuildRequest{Name: request.GetName(), ContextDir: string(request.GetContextDir()), Dockerfile: string(request.GetDockerfile()), Progress: send}
	image, err := call(stream.Context(), s.providers, request.GetConfig(), build, func(p *provider) erased[BuildRequest, string] { return p.buildImage })
	if err != nil {
		return err
	}
	return send(&pb.BuildImageResponse{Response: &pb.BuildImageResponse_Image{Image: image}})
}

func (s *sandboxServer) RemoveImage(ctx context.Context, request *pb.RemoveImageRequest) (*pb.RemoveImageResponse, error) {
	return call(ctx, s.providers, request.GetConfig(), request.GetName(), func(p *provider) erased[string, *pb.RemoveImageResponse] { return p.removeImage })
}

type progressWriter func(*pb.BuildImageResponse) error

func (send progressWriter) Write(text []byte) (int, error) {
	for chunk := range slices.Chunk(text, wire.Chunk) {
		if err := send(&pb.BuildImageResponse{Response: &pb.BuildImageResponse_Progress{Progress: bytes.Clone(chunk)}}); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}

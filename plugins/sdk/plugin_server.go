package sdk

import (
	"context"

	"github.com/sandcastle-go/sandcastle/internal/version"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// pluginServer serves PluginService.
type pluginServer struct {
	pb.UnimplementedPluginServiceServer
	providers providers
}

func (s *pluginServer) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	response := &pb.DescribeResponse{Version: version.Main()}
	for _, p := range s.providers {
		response.Providers = append(response.Providers, p.description)
	}
	return response, nil
}

func (s *pluginServer) Validate(ctx context.Context, request *pb.ValidateRequest) (*pb.ValidateResponse, error) {
	powers, err := call(ctx, s.providers, request.GetConfig(), struct{}{}, func(p *provider) erased[struct{}, []string] { return p.validate })
	return &pb.ValidateResponse{Powers: powers}, err
}

func (s *pluginServer) Check(ctx context.Context, request *pb.CheckRequest) (*pb.CheckResponse, error) {
	_, err := call(ctx, s.providers, request.GetConfig(), struct{}{}, func(p *provider) erased[struct{}, struct{}] { return p.check })
	return &pb.CheckResponse{}, err
}

func (s *pluginServer) Explain(ctx context.Context, request *pb.ExplainRequest) (*pb.ExplainResponse, error) {
	facts, err := call(ctx, s.providers, request.GetConfig(), struct{}{}, func(p *provider) erased[struct{}, []string] { return p.explain })
	for i, fact := range facts {
		facts[i] = clip(fact)
	}
	return &pb.ExplainResponse{Facts: facts}, err
}

package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sandcastle-go/sandcastle/internal/version"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// provider is a provider of either kind with its options' type erased.
type provider struct {
	description *pb.Provider
	validate    func(*pb.Config) ([]string, error)
	check       func(context.Context, *pb.Config) error

	create  func(context.Context, *pb.Config, CreateRequest) (Sandbox, error)
	destroy func(context.Context, *pb.Config, DestroyRequest) error
	run     func(context.Context, *pb.Config, *Iteration) error
}

func bindCommon[O any](
	description *pb.Provider,
	validate func(Config[O]) ([]string, error),
	check func(context.Context, Config[O]) error,
) (*provider, error) {
	if description.GetName() == "" {
		return nil, errors.New("a provider needs a Name")
	}
	schema, err := jsonschema.For[O](nil)
	if err == nil {
		description.OptionsSchema, err = json.Marshal(schema)
	}
	if err != nil {
		return nil, fmt.Errorf("the options of %s: %w", description.GetName(), err)
	}
	return &provider{
		description: description,
		validate: func(raw *pb.Config) ([]string, error) {
			config, err := decodeConfig[O](raw)
			if err != nil || validate == nil {
				return nil, err
			}
			return validate(config)
		},
		check: func(ctx context.Context, raw *pb.Config) error {
			config, err := decodeConfig[O](raw)
			if err != nil || check == nil {
				return err
			}
			return check(ctx, config)
		},
	}, nil
}

// withConfig makes a provider's function take its config as it is on the wire.
func withConfig[O, R any](f func(context.Context, Config[O], R) error) func(context.Context, *pb.Config, R) error {
	return func(ctx context.Context, raw *pb.Config, request R) error {
		config, err := decodeConfig[O](raw)
		if err != nil {
			return err
		}
		return f(ctx, config, request)
	}
}

type providers []*provider

func (all providers) find(config *pb.Config) (*provider, error) {
	for _, p := range all {
		if p.description.GetName() == config.GetProvider() {
			return p, nil
		}
	}
	return nil, notServed(config)
}

func notServed(config *pb.Config) error {
	return toHost(Failf(FailureInvalid, "this plugin has no such provider as %q", config.GetProvider()))
}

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

func (s *pluginServer) Validate(_ context.Context, request *pb.ValidateRequest) (*pb.ValidateResponse, error) {
	p, err := s.providers.find(request.GetConfig())
	if err != nil {
		return nil, err
	}
	powers, err := p.validate(request.GetConfig())
	if err != nil {
		return nil, toHost(Failf(FailureInvalid, "%v", err))
	}
	return &pb.ValidateResponse{Powers: powers}, nil
}

func (s *pluginServer) Check(ctx context.Context, request *pb.CheckRequest) (*pb.CheckResponse, error) {
	p, err := s.providers.find(request.GetConfig())
	if err != nil {
		return nil, err
	}
	return &pb.CheckResponse{}, toHost(p.check(ctx, request.GetConfig()))
}

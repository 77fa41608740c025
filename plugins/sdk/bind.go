package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// provider is a provider of either kind with its options' type erased. What it
// does not serve is nil.
type provider struct {
	description *pb.Provider
	validate    erased[struct{}, []string]
	check       erased[struct{}, struct{}]
	explain     erased[struct{}, []string]

	create      erased[CreateRequest, Sandbox]
	destroy     erased[SandboxRef, struct{}]
	attach      erased[AttachRequest, Sandbox]
	extend      erased[*pb.ExtendRequest, time.Time]
	list        erased[struct{}, []Listing]
	exposePort  erased[*pb.ExposePortRequest, Endpoint]
	buildImage  erased[BuildRequest, string]
	removeImage erased[string, *pb.RemoveImageResponse]

	run           erased[*Iteration, struct{}]
	prepare       erased[*pb.PrepareRequest, Preparation]
	interact      erased[*pb.InteractRequest, Interaction]
	locateSession erased[*pb.LocateSessionRequest, SessionLocation]
}

// erased is one of a provider's functions, taking its config as it is on the wire.
type erased[In, Out any] func(context.Context, *pb.Config, In) (Out, error)

// erase returns nil unless the provider has the function that f calls.
func erase[O, In, Out any](has bool, f func(context.Context, Config[O], In) (Out, error)) erased[In, Out] {
	if !has {
		return nil
	}
	return func(ctx context.Context, raw *pb.Config, in In) (out Out, err error) {
		config, err := decodeConfig[O](raw)
		if err != nil {
			return out, err
		}
		return f(ctx, config, in)
	}
}

// call calls a function of the provider that config names.
func call[In, Out any](ctx context.Context, all providers, config *pb.Config, in In, pick func(*provider) erased[In, Out]) (out Out, err error) {
	for _, p := range all {
		if f := pick(p); f != nil && p.description.GetName() == config.GetProvider() {
			out, err = f(ctx, config, in)
			return out, toHost(err)
		}
	}
	return out, status.Errorf(codes.Unimplemented, "this plugin has no provider %q that serves this call", config.GetProvider())
}

func bindCommon[O any](
	description *pb.Provider,
	validate func(Config[O]) ([]string, error),
	check func(context.Context, Config[O]) error,
	explain func(context.Context, Config[O]) ([]string, error),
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
		validate: erase(true, func(_ context.Context, config Config[O], _ struct{}) (powers []string, err error) {
			if validate != nil {
				powers, err = validate(config)
			}
			if err != nil {
				return nil, Failf(FailureInvalid, "%v", err)
			}
			return powers, nil
		}),
		check: erase(true, func(ctx context.Context, config Config[O], none struct{}) (struct{}, error) {
			if check == nil {
				return none, nil
			}
			return none, check(ctx, config)
		}),
		explain: erase(explain != nil, func(ctx context.Context, config Config[O], _ struct{}) ([]string, error) { return explain(ctx, config) }),
	}, nil
}

type providers []*provider

func bindAll(served []Provider) (all providers, err error) {
	taken := map[string]bool{}
	for _, p := range served {
		bound, err := p.bind()
		if err != nil {
			return nil, err
		}
		name := bound.description.GetName()
		if taken[name] {
			return nil, fmt.Errorf("two providers of this plugin are named %s: rename one", name)
		}
		all, taken[name] = append(all, bound), true
	}
	return all, nil
}

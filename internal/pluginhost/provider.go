package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// answerLimit bounds the calls that should be quick.
	answerLimit = time.Minute
	// pulseLimit bounds the one that only shows that a plugin is alive.
	pulseLimit = 10 * time.Second
)

var (
	errNoAnswer = errors.New("it did not answer within a minute")
	errCrashed  = errors.New("it crashed")
)

// Provider is a provider in a running plugin.
type Provider struct {
	Description *pb.Provider
	Kind        Kind

	plugin *shared
	place  Place
	// hostEnv, unless it is nil, stands in for the environment of this process.
	hostEnv map[string]string
}

// Name is the provider's name.
func (p *Provider) Name() string { return p.Description.GetName() }

// KeysOfPlugin names the secrets that any agent in the provider's plugin declares.
func (p *Provider) KeysOfPlugin() (names []string) {
	for _, provider := range p.plugin.process.info.GetProviders() {
		for _, variable := range provider.GetAgent().GetEnv() {
			if variable.GetSecret() {
				names = append(names, variable.GetName())
			}
		}
	}
	return names
}

// Close lets go of the plugin.
func (p *Provider) Close() { p.plugin.release() }

func (p *Provider) config(options []byte) *pb.Config {
	return &pb.Config{
		Provider: p.Name(), Options: options, Repository: []byte(p.place.Checkout),
		HostEnv: wire.Bytes(p.HostEnv()),
	}
}

// HostEnv returns NAME=value for each host variable that the provider is given.
func (p *Provider) HostEnv() []string { return pick(p.Description.GetHostEnv(), p.hostEnv) }

// Validate has the provider judge its options, and returns the powers over the
// host that they ask for.
func (p *Provider) Validate(ctx context.Context, options []byte) ([]string, error) {
	response, err := ask(ctx, p, p.common().Validate, &pb.ValidateRequest{Config: p.config(options)})
	return response.GetPowers(), err
}

// Check finds out whether the provider can work here.
func (p *Provider) Check(ctx context.Context, options []byte) error {
	_, err := ask(ctx, p, p.common().Check, &pb.CheckRequest{Config: p.config(options)})
	return err
}

func (p *Provider) common() pb.PluginServiceClient {
	return pb.NewPluginServiceClient(p.plugin.process.conn)
}
func (p *Provider) agents() pb.AgentServiceClient {
	return pb.NewAgentServiceClient(p.plugin.process.conn)
}
func (p *Provider) sandboxes() pb.SandboxServiceClient {
	return pb.NewSandboxServiceClient(p.plugin.process.conn)
}

// ask makes a call that should be quick.
func ask[Request, Response any](
	ctx context.Context, p *Provider, call func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (Response, error) {
	ctx, cancel := answering(ctx)
	defer cancel()
	response, err := call(ctx, request)
	if status.Code(err) == codes.Unimplemented {
		return response, p.plugin.process.failed("lacks a call", errors.ErrUnsupported)
	}
	return response, p.explain(ctx, err)
}

func answering(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, answerLimit, errNoAnswer)
}

// hangs reports whether the plugin has ceased to answer, even if ctx has ended.
func (p *Provider) hangs(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pulseLimit)
	defer cancel()
	_, err := p.common().Describe(ctx, &pb.DescribeRequest{})
	return status.Code(err) == codes.DeadlineExceeded
}

// explain turns an error of gRPC's into one for a person.
func (p *Provider) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); errors.Is(cause, errNoAnswer) {
		return p.plugin.process.failed("hangs", cause)
	} else if cause != nil {
		return cause
	}
	if failure := wire.Carried(err); failure != nil {
		if failure.GetClass() == pb.FailureClass_FAILURE_CLASS_INVALID {
			return refusal.Of(&wire.Error{Failure: failure})
		}
		return &wire.Error{Failure: failure}
	}
	plain, ok := status.FromError(err)
	if !ok {
		return err
	}
	process := p.plugin.process
	if code := plain.Code(); code == codes.Unavailable || code == codes.Canceled || code == codes.Internal {
		// A dying process closes its socket a moment before it is reaped.
		select {
		case <-process.exited:
			return process.failed("ended", fmt.Errorf("%w (%s)", errCrashed, process.cmd.ProcessState))
		case <-time.After(2 * time.Second):
		}
	}
	return process.failed("failed", errors.New(plain.Message()))
}

// revived returns the provider in a new process if its own has died, with the
// function that lets go of that.
func (p *Provider) revived(ctx context.Context) (*Provider, func(), error) {
	if !p.plugin.broken() {
		return p, func() {}, nil
	}
	location := p.plugin.location
	if location.Name != "" { // Its files may have been changed or removed since.
		locator, err := p.place.Locator()
		if err == nil {
			location, err = locator.Locate(location.Name)
		}
		if err != nil {
			return nil, nil, err
		}
		location.Path = cmp.Or(location.Path, p.plugin.location.Path)
	}
	plugin, err := acquire(ctx, location, p.place.Checkout)
	if err != nil {
		return nil, nil, err
	}
	again := *p
	again.plugin = plugin
	return &again, again.Close, nil
}

// Class returns the class of the provider's failure that err carries, if any.
func Class(err error) pb.FailureClass { return wire.Carried(err).GetClass() }

// Lost reports whether err says that a sandbox, or its plugin, is no more.
func Lost(err error) bool {
	return errors.Is(err, errCrashed) || Class(err) == pb.FailureClass_FAILURE_CLASS_GONE
}

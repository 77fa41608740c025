package pluginhost

import (
	"cmp"
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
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

// Explain returns facts about how the provider would work here, if it has any.
func (p *Provider) Explain(ctx context.Context, options []byte) ([]string, error) {
	response, err := ask(ctx, p, p.common().Explain, &pb.ExplainRequest{Config: p.config(options)})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	return response.GetFacts(), err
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

package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var networkModes = map[NetworkMode]pb.NetworkMode{
	"":            pb.NetworkMode_NETWORK_MODE_UNSPECIFIED,
	NetworkOpen:   pb.NetworkMode_NETWORK_MODE_OPEN,
	NetworkPublic: pb.NetworkMode_NETWORK_MODE_PUBLIC,
	NetworkAllow:  pb.NetworkMode_NETWORK_MODE_ALLOW,
	NetworkNone:   pb.NetworkMode_NETWORK_MODE_NONE,
}

func (m NetworkMode) hasList() bool { return m == NetworkPublic || m == NetworkAllow }

func (o RunOptions) validateNetwork() error {
	if _, known := networkModes[o.NetworkMode]; !known {
		modes := []string{string(NetworkOpen), string(NetworkPublic), string(NetworkAllow), string(NetworkNone)}
		return fmt.Errorf("unknown network mode %q: %s", o.NetworkMode, suggest.Hint(string(o.NetworkMode), modes))
	}
	if _, err := egress.ParseList(o.AllowHosts); err != nil {
		return err
	}
	// A flag may set the config's list aside, but one that the caller gives is meant.
	if mode := o.chosenNetworkMode(); !mode.hasList() && len(o.AllowHosts) > 0 && (o.configured == nil || !slices.Equal(o.AllowHosts, o.configured.AllowHosts)) {
		return fmt.Errorf("the network mode %s takes no allowed hosts: add --network-mode allow or public, or drop --allow-host", mode)
	}
	return nil
}

func (o RunOptions) chosenNetworkMode() NetworkMode {
	if o.NetworkMode == "" && len(o.AllowHosts) > 0 {
		return NetworkAllow
	}
	return o.NetworkMode
}

func defaultNetworkMode(traits *pb.SandboxTraits) NetworkMode {
	for mode, onWire := range networkModes {
		if onWire == traits.GetDefaultNetworkMode() {
			return mode
		}
	}
	return NetworkNone // One that this Sandcastle does not know is not taken for open.
}

// networkPlan is how a sandbox's network is kept to its mode.
type networkPlan struct {
	// mode is empty if the provider does as it likes.
	mode  NetworkMode
	allow egress.List
	// proxied is set if the sandbox has no network, and the host's proxy enforces the mode.
	proxied bool
	// providerLists is set if the provider can keep it to a list of hosts itself.
	providerLists bool
}

// planNetwork takes hosts that have been validated, and otherwise allows none.
func planNetwork(mode NetworkMode, hosts []string, traits *pb.SandboxTraits) networkPlan {
	plan := networkPlan{mode: mode, providerLists: slices.Contains(traits.GetNetworkModes(), networkModes[NetworkAllow])}
	if mode.hasList() {
		plan.allow, _ = egress.ParseList(hosts)
	}
	plan.proxied = (mode.hasList() || mode == NetworkNone) && pluginhost.CanBeProxied(traits)
	return plan
}

func (r *request) networkPlan() networkPlan {
	traits := r.sandbox.Description.GetSandbox()
	return planNetwork(cmp.Or(r.chosenNetworkMode(), defaultNetworkMode(traits)), r.AllowHosts, traits)
}

// checkNetwork refuses a sandbox that could only pretend.
func (r *request) checkNetwork() error {
	plan := r.networkPlan()
	if plan.mode == "" || slices.Contains(pluginhost.NetworkModes(r.sandbox.Description.GetSandbox()), networkModes[plan.mode]) {
		return nil
	}
	return refusal.Errorf("the sandbox %s cannot enforce the network mode %s: choose another sandbox, or pass --network-mode open", r.sandbox.Name(), plan.mode)
}

// apply asks the provider for its part. Only one that enforces a list itself is told
// of the agent's hosts.
func (p networkPlan) apply(create *pb.CreateRequest, agents egress.List) {
	remote := slices.DeleteFunc(agents.OnAnyWebPort(), egress.Entry.Local)
	switch create.NetworkMode = networkModes[p.mode]; {
	case p.proxied:
		create.NetworkMode = networkModes[NetworkNone]
	case p.mode == NetworkNone && p.providerLists && len(remote) > 0:
		create.NetworkMode, create.AllowHosts = networkModes[NetworkAllow], remote.Strings()
	case p.mode == NetworkAllow:
		create.AllowHosts = slices.Concat(p.allow, agents.OnAnyWebPort()).Strings()
	case p.mode == NetworkPublic:
		create.AllowHosts = p.allow.Strings()
	}
}

func (p networkPlan) policy() egress.Policy {
	policy := egress.Policy{Public: p.mode == NetworkPublic, Allow: p.allow, Flag: "--allow-host"}
	switch p.mode {
	case NetworkPublic: // Where it is only the default, a host alone would end it.
		policy.Flag = "--network-mode public --allow-host"
	case NetworkNone:
		policy.Flag = "--network-mode allow --allow-host"
	}
	return policy
}

func (o RunOptions) brokersKeys() bool { return o.KeyBroker == nil || *o.KeyBroker }

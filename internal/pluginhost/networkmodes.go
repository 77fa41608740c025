package pluginhost

import (
	"slices"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// CanBeProxied reports whether the host's proxy can be a provider's sandboxes' only way out.
func CanBeProxied(traits *pb.SandboxTraits) bool {
	return traits.GetTunnels() && slices.Contains(traits.GetNetworkModes(), pb.NetworkMode_NETWORK_MODE_NONE)
}

// NetworkModes are those that a provider enforces, and those that the host can for it.
func NetworkModes(traits *pb.SandboxTraits) []pb.NetworkMode {
	modes := slices.Clone(traits.GetNetworkModes())
	if CanBeProxied(traits) {
		modes = append(modes, pb.NetworkMode_NETWORK_MODE_PUBLIC, pb.NetworkMode_NETWORK_MODE_ALLOW)
	}
	slices.Sort(modes)
	return slices.Compact(modes)
}

package core

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func TestWhatAProviderIsAskedToEnforce(t *testing.T) {
	closes := []pb.NetworkMode{networkModes[NetworkNone]}
	lists := append([]pb.NetworkMode{networkModes[NetworkAllow]}, closes...)
	hosted, tunnelled, plain := &pb.SandboxTraits{NetworkModes: lists}, &pb.SandboxTraits{NetworkModes: lists, Tunnels: true}, &pb.SandboxTraits{NetworkModes: closes}
	for _, c := range []struct {
		traits       *pb.SandboxTraits
		mode         NetworkMode
		agents, want string
	}{
		{hosted, NetworkAllow, "api.test:443", "ALLOW [api.test listed.test]"},
		{hosted, NetworkNone, "api.test:443 localhost:8080", "ALLOW [api.test]"},
		{hosted, NetworkNone, "localhost:8080", "NONE []"},
		{plain, NetworkNone, "api.test:443", "NONE []"},
		{tunnelled, NetworkNone, "api.test:443", "NONE []"},
		{tunnelled, NetworkAllow, "api.test:443", "NONE []"},
	} {
		agents, err := egress.ParseList(strings.Fields(c.agents))
		var create pb.CreateRequest
		planNetwork(c.mode, []string{"listed.test"}, c.traits).apply(&create, agents)
		if got := fmt.Sprint(create.GetNetworkMode(), create.GetAllowHosts()); err != nil || got != "NETWORK_MODE_"+c.want {
			t.Errorf("%s for %s, with %v: got %s and %v, want %s", c.mode, c.agents, c.traits, got, err, c.want)
		}
	}
}

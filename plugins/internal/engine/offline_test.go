package engine

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestOnlyRuncIsLeftToBringTheLoopbackUp(t *testing.T) {
	for _, c := range []struct {
		chosen, usual string
		disabled      bool
	}{{"", "runc", true}, {"runc", "runsc", true}, {"runsc", "runc", false}, {"", "runsc", false}, {"", "", false}} {
		p := plan{settings: settings{Options: docker.Options{Runtime: c.chosen}}, traits: traits{usualRuntime: c.usual}}
		s := p.sandboxSpec(sdk.CreateRequest{NetworkMode: sdk.NetworkNone}, "", layout{})
		if s.config.NetworkDisabled != c.disabled || !s.host.NetworkMode.IsNone() {
			t.Errorf("%+v: the network is %q, and disabled: %v", c, s.host.NetworkMode, s.config.NetworkDisabled)
		}
	}
}

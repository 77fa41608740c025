package provider

import (
	"errors"
	"os"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestADetachedSandboxIsMadeAgainUntilItIsDestroyed(t *testing.T) {
	h := newHost(t)
	h.request.Detached, h.request.NetworkMode = true, sdk.NetworkNone
	h.write(h.top+"/shared", "shared")
	h.request.Mounts = []sdk.Mount{{Host: h.top + "/shared", Sandbox: "/mnt/shared", ReadOnly: true}}
	again := func() (sdk.Sandbox, error) {
		return attach(t.Context(), h.config, sdk.AttachRequest{SandboxRef: sdk.SandboxRef{ID: h.request.ID, StateDir: h.request.StateDir}})
	}
	first := h.create()
	first.prints("echo 1 > f; echo 2 > ~/f; echo 3 > /tmp/f", "")

	sandbox, err := again()
	must(t, err)
	defer sandbox.Close()
	must(t, first.Close())
	second := box{sandbox, t}
	second.prints("cat f ~/f /tmp/f /mnt/shared", "1\n2\n3\nshared")
	second.refuses("echo > /mnt/shared")
	if own, _ := os.Readlink("/proc/self/ns/net"); own != "" {
		second.refuses("test $(readlink /proc/self/ns/net) = '" + own + "'")
	}

	must(t, h.destroy(t.Context()))
	_, execErr := second.Exec(t.Context(), sh("true"))
	_, attachErr := again()
	for call, err := range map[string]error{"Exec on another connection": execErr, "Attach": attachErr} {
		if failure, ok := errors.AsType[*sdk.Failure](err); !ok || failure.Class != sdk.FailureGone {
			t.Errorf("%s after Destroy: %v", call, err)
		}
	}
	if left, _ := os.ReadDir(h.request.StateDir); len(left) > 0 {
		t.Errorf("Destroy left %v", left)
	}
}

package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestPodmanNetworks(t *testing.T) {
	for network, want := range map[string]string{
		"":            "{default } map[]",
		"pasta":       "{pasta } map[]",
		"container:a": "{container a} map[]",
		"backend":     "{bridge } map[backend:{}]",
	} {
		s := plan{settings: settings{Options: docker.Options{Network: network}}}.sandboxSpec(sdk.CreateRequest{}, "", layout{}).podman()
		if got := fmt.Sprint(s.NetNS, s.Networks); got != want {
			t.Errorf("%q: got %s, want %s", network, got, want)
		}
	}
}

func TestPodmanGetsEachTmpfsOptionOnce(t *testing.T) {
	got := podmanTmpfs("exec,uid=7,gid=8,rw,size=1m,noexec,ro,size=2m", "7:8")
	if want := []string{"notmpcopyup", "U", "noexec", "ro", "size=2m"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

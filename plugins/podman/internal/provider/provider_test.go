package provider

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/internal/engine"
	"github.com/sandcastle-go/sandcastle/plugins/internal/engine/service"
)

func TestLocate(t *testing.T) {
	type env = map[string]string
	for _, c := range []struct {
		env  env
		want engine.Endpoint
	}{
		{env{"HOME": "/me", "CONTAINER_HOST": "unix:///mine.sock", "CONTAINER_CONNECTION": "vm"}, engine.Endpoint{Host: "unix:///mine.sock"}},
		{env{"HOME": "/me", "PATH": "/bin", "CONTAINERS_CONF": "/c"}, engine.Endpoint{Local: &service.Podman{Env: []string{"HOME=/me", "CONTAINERS_CONF=/c"}}}},
	} {
		if got, err := locate(t.Context(), c.env); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v: got %+v, %v", c.env, got, err)
		}
		for name := range c.env {
			if !slices.Contains(Podman.Provider().HostEnv, name) {
				t.Errorf("%s is not declared, so the host would not pass it", name)
			}
		}
	}
	if _, err := locate(t.Context(), env{"CONTAINER_CONNECTION": "vm"}); err == nil || !strings.Contains(err.Error(), "set CONTAINER_HOST") {
		t.Errorf("a named connection: %v", err)
	}
}

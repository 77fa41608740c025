package provider

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/internal/engine"
)

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestLocate(t *testing.T) {
	home, empty := t.TempDir(), t.TempDir()
	dir := home + "/.docker"
	id := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }
	write(t, dir+"/config.json", `{"currentContext": "colima"}`)
	write(t, dir+"/contexts/meta/"+id("colima")+"/meta.json", `{"Endpoints":{"docker":{"Host":"unix:///colima.sock"}}}`)
	write(t, dir+"/contexts/meta/"+id("secure")+"/meta.json", `{"Endpoints":{"docker":{"Host":"tcp://vm.invalid:2376"}}}`)
	certs := dir + "/contexts/tls/" + id("secure") + "/docker"
	write(t, certs+"/ca.pem", "")
	write(t, empty+"/config.json", "")

	type env = map[string]string
	system := engine.Endpoint{Host: "unix://" + systemSocket}
	for _, c := range []struct {
		env  env
		want engine.Endpoint
	}{
		{env{}, system},
		{env{"HOME": empty}, system},
		{env{"HOME": home}, engine.Endpoint{Host: "unix:///colima.sock"}},
		{env{"HOME": home, "DOCKER_CONFIG": empty}, system},
		{env{"HOME": home, "DOCKER_CONTEXT": "default"}, system},
		{env{"DOCKER_CONFIG": dir, "DOCKER_CONTEXT": "secure"}, engine.Endpoint{Host: "tcp://vm.invalid:2376", TLS: &engine.TLS{Dir: certs}}},
		{env{"HOME": home, "DOCKER_CONTEXT": "secure", "DOCKER_HOST": "unix:///mine.sock"}, engine.Endpoint{Host: "unix:///mine.sock"}},
		{env{"HOME": home, "DOCKER_HOST": "vm.invalid:1", "DOCKER_TLS_VERIFY": "1"}, engine.Endpoint{Host: "tcp://vm.invalid:1", TLS: &engine.TLS{Dir: dir}}},
		{
			env{"DOCKER_HOST": "tcp://vm.invalid:1", "DOCKER_TLS": "1", "DOCKER_CERT_PATH": "/certs"},
			engine.Endpoint{Host: "tcp://vm.invalid:1", TLS: &engine.TLS{Dir: "/certs", SkipVerify: true}},
		},
	} {
		if got, err := locate(t.Context(), c.env); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v: got %+v, %v", c.env, got, err)
		}
		for name := range c.env {
			if !slices.Contains(Docker.Provider().HostEnv, name) {
				t.Errorf("%s is not declared, so the host would not pass it", name)
			}
		}
	}

	write(t, empty+"/config.json", "{")
	for want, env := range map[string]env{
		`no Docker context "gone"`: {"HOME": home, "DOCKER_CONTEXT": "gone"},
		"config.json is not JSON":  {"DOCKER_CONFIG": empty},
	} {
		if _, err := locate(t.Context(), env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRootlessSocketIsTheFallback(t *testing.T) {
	dir := t.TempDir()
	system, rootless := dir+"/system.sock", dir+"/docker.sock"
	for _, step := range []struct{ appears, want string }{{dir + "/other", system}, {rootless, rootless}, {system, system}} {
		write(t, step.appears, "")
		if got := usualSocket(system, dir); got != step.want {
			t.Errorf("once there is %s: got %s", step.appears, got)
		}
	}
}

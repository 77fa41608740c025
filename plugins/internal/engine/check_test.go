package engine

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestDefaultImage(t *testing.T) {
	for repository, want := range map[string]string{
		"/src/My App_1.0":              "my-app_1.0",
		"/src/café":                    "caf-",
		"/src/.dotfiles":               "dotfiles",
		"/src/日本":                      "local",
		"":                             "local",
		"/" + strings.Repeat("a", 200): strings.Repeat("a", 128),
	} {
		s, err := parse(config{Repository: repository}, nil)
		if err != nil || s.Image != "sandcastle:"+want {
			t.Errorf("%q: got %s, %v", repository, s.Image, err)
		}
	}
}

func TestUnreachableEngine(t *testing.T) {
	for host, want := range map[string]string{
		"unix://" + t.TempDir() + "/none.sock": "none.sock; start it",
		"ssh://build.invalid":                  "must start with unix:// or tcp://",
	} {
		c := config{HostEnv: map[string]string{"ENGINE": host}}
		wantFailure(t, kind.check(t.Context(), c), sdk.FailureUnavailable, want)

		request := sdk.SandboxRef{ID: newID(), StateDir: t.TempDir()}
		must(t, kind.destroy(t.Context(), c, request))
		_, err := record{Endpoint: Endpoint{Host: host}}.save(request.StateDir)
		must(t, err)
		wantFailure(t, kind.destroy(t.Context(), c, request), sdk.FailureUnavailable, want)
	}
}

func TestTLSAndVersionNegotiation(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Api-Version", "1.41")
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // The first handshake is meant to fail.
	server.StartTLS()
	defer server.Close()
	dir := t.TempDir()
	endpoint := Endpoint{Host: "tcp://" + server.Listener.Addr().String(), TLS: &TLS{Dir: dir}}
	_, err := kind.dial(t.Context(), config{}, endpoint)
	wantFailure(t, err, sdk.FailureUnavailable, "certificate")

	must(t, os.WriteFile(dir+"/ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	e, err := kind.dial(t.Context(), config{}, endpoint)
	must(t, err)
	defer e.Close()
	if e.ClientVersion() != "1.41" {
		t.Errorf("the client speaks %s", e.ClientVersion())
	}
}

func TestRootlessEngineIsRecognised(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/info") {
			fmt.Fprint(w, `{"host":{"os":"linux","security":{"rootless":true}},"OSType":"linux","SecurityOptions":["name=seccomp,profile=builtin","name=rootless","name=selinux"]}`)
			return
		}
		fmt.Fprint(w, `{"Architecture":"s390x","Config":{"User":"77:77"}}`)
	}))
	defer server.Close()
	e, err := kind.dial(t.Context(), config{}, Endpoint{Host: "tcp://" + server.Listener.Addr().String()})
	must(t, err)
	defer e.Close()
	p, err := kind.plan(t.Context(), e, settings{Options: docker.Options{Image: "other"}})
	wantFailure(t, err, sdk.FailureUnavailable, "the image other is for s390x")
	want := map[string]user{"docker": {}, "podman": {77, 77}}[kind.Name]
	if p.agent != want || !p.selinux || p.remapped {
		t.Errorf("got %+v", p)
	}
}

func TestMissingImageSaysHowToBuildIt(t *testing.T) {
	name := "sandcastle:" + newID()
	f := newFixture(t, docker.Options{Image: name, UID: new(501), GID: new(20)})
	wantFailure(t, kind.check(t.Context(), f.config), sdk.FailureOther,
		"  sandcastle "+kind.Name+" build-image --image-name "+name+" --sandbox-opt uid=501 --sandbox-opt gid=20\n")

	f.config.Options, f.config.Repository = docker.Options{}, f.dir+"/"+newID()
	wantFailure(t, kind.check(t.Context(), f.config), sdk.FailureOther, "  sandcastle "+kind.Name+" build-image\n")
}

func TestEngineThatCannotSeeTheWorktreeIsRefused(t *testing.T) {
	f := newFixture(t, docker.Options{})
	// To the engine, /proc/self is another process.
	f.request.Workspace = fmt.Sprintf("/proc/self/task/%d/root%s", os.Getpid(), f.request.Workspace)
	wantFailure(t, f.tryCreate(), sdk.FailureInvalid, "cannot see the worktree")
}

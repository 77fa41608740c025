package provider

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/e2b"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var subject = standin.Subject{Provider: "e2b", Key: "E2B_API_KEY", Start: func(t *testing.T) standin.Target {
	return newStandIn(t).target(e2b.Options{})
}}

func (s *standIn) target(options e2b.Options) standin.Target {
	options.Endpoint = s.URL
	return standin.Target{Cloud: s.Cloud, Options: sdk.OptionsOf(options), HostEnv: map[string]string{"E2B_API_KEY": testKey, "E2B_SANDBOX_URL": s.URL}}
}

func newHost(t *testing.T, options e2b.Options) (*standIn, *standin.Host) {
	s := newStandIn(t)
	return s, standin.NewHost(t, subject, s.target(options))
}

// client is the provider's own, in this process.
func client(t *testing.T, url string) *service {
	s, err := open(sdk.Config[options]{HostEnv: map[string]string{"E2B_API_KEY": testKey, "E2B_API_URL": url, "E2B_SANDBOX_URL": url}})
	must(t, err)
	return s.(*service)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestE2B(t *testing.T) { standin.Test(t, subject) }

//go:embed testdata/sdk.mjs
var sdkModule string

func TestStandInSuitsTheSDK(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	s.Inject(standin.Create, standin.RateLimited)
	standin.RunSDK(t, sdkModule, "E2B_API_KEY="+testKey, "E2B_API_URL="+s.URL, "E2B_SANDBOX_URL="+s.URL, "E2B_HTTP_VERSION=1.1")
}

func TestOptionsReachTheService(t *testing.T) {
	t.Parallel()
	allow := []string{"*.example.com", "192.0.2.0/24"}
	for _, c := range []struct {
		options e2b.Options
		mode    sdk.NetworkMode
		want    string
	}{
		{e2b.Options{}, sdk.NetworkDefault, "base [] [] private"},
		{e2b.Options{Snapshot: "team/snapshot:default", Network: "none", PublicPorts: true}, sdk.NetworkOpen, "team/snapshot:default [] [0.0.0.0/0] public"},
		{e2b.Options{Template: "old", Deny: []string{"192.0.2.1"}}, sdk.NetworkOpen, "old [] [192.0.2.1/32] private"},
		{e2b.Options{Allow: allow}, sdk.NetworkOpen, "base [*.example.com 192.0.2.0/24] [0.0.0.0/0] private"},
		{e2b.Options{Allow: allow}, sdk.NetworkNone, "base [] [0.0.0.0/0] private"},
		{e2b.Options{}, sdk.NetworkAllow, "base [example.net] [0.0.0.0/0] private"},
		{e2b.Options{}, sdk.NetworkPublic, "base [] [10.0.0.0/8 100.64.0.0/10 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16] private"},
	} {
		s, h := newHost(t, c.options)
		_, err := h.TryCreate(&pb.CreateRequest{NetworkMode: c.mode, AllowHosts: []string{"example.net"}})
		must(t, err)
		b := s.all()[0]
		ports := map[bool]string{true: "public", false: "private"}[b.trafficToken == ""]
		if got := fmt.Sprintf("%s %v %v %s", b.asked.TemplateID, b.asked.Network.AllowOut, b.asked.Network.DenyOut, ports); got != c.want {
			t.Errorf("%+v\n got: %s\nwant: %s", c.options, got, c.want)
		}
	}
}

func TestTemplates(t *testing.T) {
	t.Parallel()
	for template, want := range map[string]string{"missing": "'missing' not found; give a template", "ancient": "build it again"} {
		_, h := newHost(t, e2b.Options{Template: template})
		_, err := h.TryCreate(&pb.CreateRequest{})
		h.WantFailure(err, sdk.FailureOther, want)
	}
	_, h := newHost(t, e2b.Options{Template: "old"})
	h.MustCreate().Expect("id -un; pwd", "user\n/home/user/workspace\n")
}

func TestLastsAsLongAsThePlanAllows(t *testing.T) {
	t.Parallel()
	standin.NewHost(t, subject, subject.Start(t)).WantPlanLimit(hobbyTimeout, "Hobby")
}

func TestPausedSandbox(t *testing.T) {
	t.Parallel()
	s, h := newHost(t, e2b.Options{})
	b := h.MustCreate()
	b.Expect(`echo work >file; echo 'echo welcome; export FROM=profile' >~/.profile`, "")
	m := s.all()[0]

	output, sink := io.Pipe()
	go func() {
		_, err := b.Exec(t.Context(), &pb.ExecStart{Argv: wire.Bytes([]string{"sh", "-c", "echo; sleep 1000"})}, wire.Stdio{Stdout: sink})
		sink.CloseWithError(err)
	}()
	_, err := output.Read(make([]byte, 1))
	must(t, err)
	s.pause(m)
	_, err = io.ReadAll(output)
	h.WantFailure(err, sdk.FailureOther, "was paused")

	_, err = h.ExposePort(t.Context(), h.Options, b.Ref, 3000)
	h.WantFailure(err, sdk.FailureOther, "is paused")
	_, err = h.Extend(t.Context(), h.Options, b.Ref, time.Minute)
	must(t, err)
	listed, err := h.List(t.Context(), h.Options)
	if err != nil || len(listed) != 1 || listed[0].GetState() != "paused" || listed[0].GetEndsAt() != nil || !m.paused() {
		t.Errorf("it is listed as %v: %v", listed, err)
	}

	s.Inject(standin.Other, standin.LostAnswer)
	b.Expect("cat file; echo $FROM", "work\nprofile\n")

	s.pause(m)
	began := time.Now()
	_, err = h.Attach(t.Context(), h.Options, b.Ref, func(string) {})
	if must(t, err); m.paused() || m.EndsAt().Sub(began) < 15*time.Minute {
		t.Errorf("after attaching it is %v", m.record())
	}

	s.pause(m)
	if must(t, h.Destroy(t.Context(), h.Options, &pb.SandboxRef{Id: b.Ref.GetId()})); len(s.Machines()) > 0 {
		t.Error("it is still there")
	}
}

func TestTokens(t *testing.T) {
	t.Parallel()
	s, h := newHost(t, e2b.Options{})
	b := h.MustCreate()
	m := s.all()[0]
	if handle := string(b.Ref.GetHandle()); strings.Contains(handle, m.accessToken) || strings.Contains(handle, m.trafficToken) {
		t.Errorf("the handle is %q", handle)
	}
	end := m.EndsAt()
	endpoint, err := h.ExposePort(t.Context(), h.Options, b.Ref, 3000)
	if said := fmt.Sprint(endpoint); !strings.Contains(said, m.trafficToken) || strings.Contains(said, m.accessToken) || m.EndsAt().Sub(end) > time.Minute {
		t.Errorf("the port is at %s, and the end moved by %v: %v", said, m.EndsAt().Sub(end), err)
	}
	_, err = h.ExposePort(t.Context(), h.Options, b.Ref, envdPort)
	h.WantFailure(err, sdk.FailureInvalid, "E2B's own")
}

func TestFindsAnIDThatNeedsEscaping(t *testing.T) {
	t.Parallel()
	const id = "a/b &c=%41+"
	s := client(t, newStandIn(t).URL)
	made, err := s.Create(t.Context(), cloud.Spec{Labels: map[string]string{cloud.LabelID: id}, Lifetime: time.Hour})
	must(t, err)
	found, err := s.Find(t.Context(), id, "")
	if must(t, err); found.Record().Key != made.Record().Key {
		t.Errorf("found %v", found.Record())
	}
}

func TestProcess(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	b, err := client(t, s.URL).Create(t.Context(), cloud.Spec{Lifetime: time.Hour})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	failing, err := b.Start(ctx, "echo said >&2; exit 3")
	must(t, err)
	unseen, err := b.Start(ctx, "read line")
	must(t, err)
	cancel()
	want := func(p cloud.Process, text string, exited bool) {
		t.Helper()
		output, err := p.Output(t.Context())
		must(t, err)
		defer output.Close()
		got, _ := io.ReadAll(output)
		if has, _ := p.Exited(t.Context()); string(got) != text || has != exited {
			t.Errorf("got %q, exited %v; want %q, %v", got, has, text, exited)
		}
	}
	machine := s.all()[0].Processes()
	machine[0].Wait(t.Context())
	want(failing, "said\nexit status 3", true)
	must(t, failing.Send(t.Context(), []byte("late\n")))

	s.DropStreams()
	want(unseen, "", false)
	must(t, unseen.Send(t.Context(), []byte("\n")))
	machine[1].Wait(t.Context())
	want(unseen, "", true)
}

func TestStreamsThatDoNotStart(t *testing.T) {
	t.Parallel()
	for want, answer := range map[string]func(http.ResponseWriter){
		"^E2B answered invalid_argument: no bash": func(w http.ResponseWriter) { refuseStream(w, "invalid_argument", "no bash") },
		"failed: E2B answered internal: [secret]": func(w http.ResponseWriter) { refuseStream(w, "internal", "its-token") },
		"failed: its stream names no process":     func(w http.ResponseWriter) { writeFrame(w, 0, object{}) },
		"failed: unexpected EOF":                  func(w http.ResponseWriter) { _, _ = w.Write([]byte("\x00\x00\x00\x00\x09{")) },
		"no Connect stream":                       func(w http.ResponseWriter) { _, _ = w.Write([]byte("<html>Sign in</html>")) },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w) }))
		b := client(t, server.URL).box(sandbox{EnvdAccessToken: "its-token"}, cloud.Record{})
		_, err := openStream(t.Context(), b.envd, streamRequest("Start", startRequest{}))
		if server.Close(); !strings.Contains(fmt.Sprint("^", err), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestStartOutlastsPassingFaults(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1:
			refuse(w, http.StatusConflict, "The sandbox is between states")
		case 2:
			refuseStream(w, "unavailable", "not yet")
		default:
			writeFrame(w, 0, object{"event": object{"start": object{"pid": 7}}})
		}
	}))
	defer server.Close()
	p, err := client(t, server.URL).box(sandbox{}, cloud.Record{}).Start(t.Context(), "true")
	must(t, err)
	if p.Release(t.Context()); p.(*process).pid != 7 {
		t.Errorf("got %+v", p)
	}
}

// TestAddresses dials none of them.
func TestAddresses(t *testing.T) {
	type env = map[string]string
	for _, c := range []struct {
		env              env
		endpoint, domain string
		want             string
	}{
		{env{}, "", "", "https://api.e2b.app https://sandbox.e2b.app https://80-id.e2b.app"},
		{env{}, "", "eu.example", "https://api.e2b.app https://49983-id.eu.example https://80-id.eu.example"},
		{env{"E2B_DOMAIN": "own.example"}, "", "", "https://api.own.example https://49983-id.own.example https://80-id.own.example"},
		{env{"E2B_API_URL": "https://other.example"}, "https://api.own.example", "", "https://api.own.example https://49983-id.own.example https://80-id.own.example"},
		{env{"E2B_API_URL": "https://a.example", "E2B_SANDBOX_URL": "https://b.example"}, "", "eu.example", "https://a.example https://b.example https://b.example"},
		{env{"E2B_API_URL": "https://own.example"}, "", "", "set E2B_DOMAIN or E2B_SANDBOX_URL"},
		{env{"E2B_API_URL": "http://api.example"}, "", "", "E2B_API_URL must be an https"},
		{env{"E2B_SANDBOX_URL": "http://own.example"}, "", "", "E2B_SANDBOX_URL must be an https"},
		{env{"E2B_DOMAIN": "https://own.example"}, "", "", "bare domain"},
	} {
		c.env["E2B_API_KEY"] = testKey
		opened, err := open(sdk.Config[options]{HostEnv: c.env, Options: options{Options: e2b.Options{Endpoint: c.endpoint}}})
		got := fmt.Sprint(err)
		if s, ok := opened.(*service); ok {
			b := s.box(sandbox{Domain: c.domain}, cloud.Record{Key: "id"})
			got = s.api.Base + " " + b.envd.Base + " " + b.route(s.gateway, 80).URL
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v\n got: %s\nwant: %s", c.env, got, c.want)
		}
	}
}

func TestNeedsUser(t *testing.T) {
	for version, want := range map[string]bool{"0.2.0": true, "v0.3.12": true, "0.4.0": false, "0.10.1": false, "v1.0.0": false, "": false} {
		if needsUser(version) != want {
			t.Errorf("%q: want %v", version, want)
		}
	}
}

func TestValidate(t *testing.T) {
	for _, o := range []options{{Image: "node"}, {CPUs: 4}, {Memory: "4g"}} {
		standin.WantRefused(t, validate, map[string]options{"belong to a template": o})
	}
	standin.WantRefused(t, validate, map[string]options{
		"template or snapshot": {Options: e2b.Options{Template: "a", Snapshot: "b"}},
		"allow beats deny":     {Options: e2b.Options{Allow: []string{"192.0.2.0/24"}, Deny: []string{"192.0.2.1"}}},
		"deny a domain":        {Options: e2b.Options{Deny: []string{"example.com"}}},
		"https address":        {Options: e2b.Options{Endpoint: "http://example.com"}},
	})
	standin.WantPowers(t, validate, options{Options: e2b.Options{Snapshot: "a"}})
	standin.WantPowers(t, validate, options{Options: e2b.Options{Endpoint: "https://api.example", PublicPorts: true}},
		"send your E2B key and the repository to https://api.example", cloud.PublicPorts)
}

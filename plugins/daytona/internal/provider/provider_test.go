package provider

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/daytona"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var subject = standin.Subject{Provider: "daytona", Key: "DAYTONA_API_KEY", Start: func(t *testing.T) standin.Target {
	return newStandIn(t, quirks{}).target(daytona.Options{})
}}

func (s *standIn) target(options daytona.Options) standin.Target {
	options.Endpoint = s.URL + "/api"
	return standin.Target{Cloud: s.Cloud, Options: sdk.OptionsOf(options), HostEnv: map[string]string{"DAYTONA_API_KEY": testKey}}
}

func (s *standIn) host(t *testing.T, options daytona.Options) *standin.Host {
	return standin.NewHost(t, subject, s.target(options))
}

func TestDaytona(t *testing.T) { standin.Test(t, subject) }

//go:embed testdata/sdk.mjs
var sdkModule string

func TestStandInSuitsTheSDK(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, quirks{})
	s.Inject(standin.Create, standin.RateLimited)
	standin.RunSDK(t, sdkModule, "STAND_IN="+s.URL, "KEY="+testKey, "BROKEN_IMAGE="+brokenImage)
}

func TestOptionsReachTheService(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		options daytona.Options
		mode    sdk.NetworkMode
		want    string
	}{
		{daytona.Options{}, sdk.NetworkDefault, `["" "" "" "" ""] [0 0 0] false`},
		{daytona.Options{Image: "node:24", CPUs: 2, Memory: "4g", Disk: "10240m", Region: "eu", Network: "none"}, sdk.NetworkOpen, `["FROM node:24\n" "" "eu" "" ""] [2 4 10] true`},
		{daytona.Options{Snapshot: "mine", Allow: []string{"*.example.com", "example.org"}}, sdk.NetworkOpen, `["" "mine" "" "*.example.com,example.org" ""] [0 0 0] false`},
		{daytona.Options{Allow: []string{"10.0.0.0/8", "192.0.2.1/32"}}, sdk.NetworkDefault, `["" "" "" "" "10.0.0.0/8,192.0.2.1/32"] [0 0 0] false`},
		{daytona.Options{Allow: []string{"example.org"}}, sdk.NetworkNone, `["" "" "" "" ""] [0 0 0] true`},
		{daytona.Options{}, sdk.NetworkAllow, `["" "" "" "example.net" ""] [0 0 0] false`},
	} {
		s := newStandIn(t, quirks{})
		if _, err := s.host(t, c.options).TryCreate(&pb.CreateRequest{NetworkMode: c.mode, AllowHosts: []string{"example.net"}}); err != nil {
			t.Fatal(err)
		}
		b := s.all()[0]
		a := b.asked
		texts := []string{a.BuildInfo.DockerfileContent, a.Snapshot, a.Target, a.DomainAllowList, a.NetworkAllowList}
		if got := fmt.Sprintf("%q %v %v", texts, []int{a.CPU, a.Memory, a.Disk}, a.NetworkBlockAll); got != c.want {
			t.Errorf("%+v\n got: %s\nwant: %s", c.options, got, c.want)
		}
		if r := s.record(b); r["autoStopInterval"] != 0 || r["autoDeleteInterval"] != -1 || a.TTLMinutes != 17 || b.sdkVersion != "0.230.0" {
			t.Errorf("SDK %q asked for %d minutes, and got %v", b.sdkVersion, a.TTLMinutes, r)
		}
	}
}

func TestVariables(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, quirks{})
	host := func(env map[string]string) *standin.Host {
		return standin.NewHost(t, subject, standin.Target{Cloud: s.Cloud, Options: sdk.Options{}, HostEnv: env})
	}
	api := s.URL + "/api"
	host(map[string]string{
		"DAYTONA_API_URL": api, "DAYTONA_JWT_TOKEN": testJWT, "DAYTONA_ORGANIZATION_ID": testOrganization, "DAYTONA_TARGET": "eu",
	}).MustCreate().Expect("pwd", home+"/workspace\n")
	if got := s.all()[0].asked.Target; got != "eu" {
		t.Errorf("the target is %q", got)
	}

	h := host(map[string]string{"DAYTONA_SERVER_URL": api, "DAYTONA_JWT_TOKEN": testJWT, "DAYTONA_ORGANIZATION_ID": "another"})
	h.WantFailure(h.Check(t.Context(), h.Options), sdk.FailureLogin, "renew DAYTONA_JWT_TOKEN")
	h = host(map[string]string{"DAYTONA_API_URL": api, "DAYTONA_JWT_TOKEN": testJWT})
	h.WantFailure(h.Check(t.Context(), h.Options), sdk.FailureLogin, "with DAYTONA_ORGANIZATION_ID")
	h = host(map[string]string{"DAYTONA_API_URL": api + "?query", "DAYTONA_API_KEY": testKey})
	h.WantFailure(h.Check(t.Context(), h.Options), sdk.FailureInvalid, "DAYTONA_API_URL must be")
}

func TestFailedCreateLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		quirks       quirks
		option, want string
	}{
		{quirks{}, "image=" + brokenImage, "has failed: it is build_failed (pull access denied"},
		{quirks{withoutTTL: true}, "snapshot=mine", "may need an upgrade"},
		{quirks{toolboxSuffix: "?query"}, "snapshot=mine", "the toolbox URL"},
	} {
		s, dir := newStandIn(t, c.quirks), t.TempDir()
		create := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t), "sandcastle"), "sandbox", "create", "--sandbox", "daytona", "--sandbox-opt", c.option)
		create.Dir, create.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "DAYTONA_API_KEY=" + testKey, "DAYTONA_API_URL=" + s.URL + "/api"}
		said, err := create.CombinedOutput()
		if err == nil || !strings.Contains(string(said), c.want) || len(s.Requests(standin.Delete)) == 0 || len(s.Machines()) > 0 {
			t.Errorf("%d sandboxes are left after %v: %s\nwant %q", len(s.Machines()), err, said, c.want)
		}
	}
}

func TestCreateThatIsGivenUpLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, quirks{})
	h := s.host(t, daytona.Options{Image: slowImage})
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var notice string
	_, err := h.Create(ctx, h.Options, &pb.CreateRequest{Id: "slow"}, func(text string) { notice = text; giveUp() })
	if err == nil || !strings.Contains(notice, "pending_build") || len(s.Machines()) != 1 {
		t.Fatalf("after %q there are %d sandboxes: %v", notice, len(s.Machines()), err)
	}
	if err := h.Destroy(t.Context(), h.Options, &pb.SandboxRef{Id: "slow"}); err != nil || len(s.Machines()) > 0 {
		t.Errorf("%d sandboxes are left: %v", len(s.Machines()), err)
	}
}

func TestWakesAStoppedSandbox(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, quirks{})
	h := s.host(t, daytona.Options{})
	b := h.MustCreate()
	b.Expect("echo work >file", "")
	if err := b.Detach(t.Context()); err != nil {
		t.Fatal(err)
	}
	fake := s.all()[0]
	attach := func() (err error) {
		b.Box, err = h.Attach(t.Context(), h.Options, b.Ref, func(string) {})
		return err
	}

	// It is found while it stops, is near its end, and the answer to its start is lost.
	fake.begin([]string{"started"}, "stopping", "stopped")
	fake.Age(12 * time.Minute)
	s.Inject(standin.Other, standin.LostAnswer)
	start := len(s.Requests(standin.Other))
	if err := attach(); err != nil {
		t.Fatal(err)
	}
	b.Expect("cat file", "work\n")
	if extended, started := s.Requests(standin.Extend), s.Requests(standin.Other)[start]; len(extended) == 0 || extended[0].After(started) {
		t.Errorf("it was extended at %v, and started at %v", extended, started)
	}

	// A stop under a connection fails at most one command.
	fake.begin([]string{"started"}, "stopping", "stopped")
	fake.step()
	fake.step()
	if _, err := b.Exec(t.Context(), &pb.ExecStart{Argv: wire.Bytes([]string{"true"})}, wire.Stdio{}); err != nil {
		h.WantFailure(err, sdk.FailureOther, "was lost")
	}
	b.Expect("cat file", "work\n")

	fake.begin([]string{"started"}, "destroying", "destroyed")
	h.WantFailure(attach(), sdk.FailureGone, "it is destroying")
}

func TestLastsAsLongAsTheOrganizationAllows(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, quirks{lifespan: 3 * time.Hour})
	s.host(t, daytona.Options{}).WantPlanLimit(s.lifespan, "organization may limit")
}

func TestSandboxThatWouldNeverEndIsRefusedThoughTheAnswerIsLost(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, quirks{withoutTTL: true})
	s.Inject(standin.Create, standin.LostAnswer)
	h := s.host(t, daytona.Options{})
	_, err := h.TryCreate(&pb.CreateRequest{})
	h.WantFailure(err, sdk.FailureOther, "may need an upgrade")
}

func TestLeavesNoSession(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, quirks{})
	s.Inject(standin.Other, standin.LostAnswer) // The first session's.
	s.Inject(standin.Start, standin.None, standin.LostAnswer)
	s.Inject(standin.Output, standin.Unavailable, standin.LostRequest)
	b := s.host(t, daytona.Options{}).MustCreate()
	connected := s.all()[0].sessionCount()
	if err := b.Detach(t.Context()); err != nil || s.Pending() > 0 {
		t.Fatalf("%d faults never happened: %v", s.Pending(), err)
	}
	if left := s.all()[0].sessionCount(); connected != 1 || left > 0 {
		t.Errorf("it had %d sessions, and left %d", connected, left)
	}
}

func TestGuestThatCannotRunSaysWhy(t *testing.T) {
	t.Parallel()
	h := newStandIn(t, quirks{}).host(t, daytona.Options{})
	b := h.MustCreate()
	b.Expect(`printf '#!/bin/sh\necho cannot >&2; printf run >&2' >broken; chmod +x broken; mv broken /tmp/.sandcastle/guest-*`, "")
	_, err := h.Attach(t.Context(), h.Options, b.Ref, func(string) {})
	h.WantFailure(err, sdk.FailureOther, "its guest has exited: cannot\nrun")
}

func TestPortNeedsATokenUnlessPublic(t *testing.T) {
	t.Parallel()
	for public, headers := range map[bool]int{false: 1, true: 0} {
		s := newStandIn(t, quirks{})
		h := s.host(t, daytona.Options{PublicPorts: public})
		endpoint, err := h.ExposePort(t.Context(), h.Options, h.MustCreate().Ref, 3000)
		if err != nil || len(endpoint.GetHeaders()) != headers || s.all()[0].asked.Public != public {
			t.Errorf("public %v: got %v, %v", public, endpoint, err)
		}
	}
}

func TestValidate(t *testing.T) {
	standin.WantRefused(t, validate, map[string]daytona.Options{
		"image or snapshot": {Image: "a", Snapshot: "b"},
		"such as node:24":   {Image: "a\nRUN true"},
		"cpus is -1":        {Image: "a", CPUs: -1},
		"give image too":    {Memory: "4g"},
		`memory is "512m"`:  {Image: "a", Memory: "512m"},
		`disk is "10"`:      {Image: "a", Disk: "10"},
		`"a.b,c.d" in`:      {Allow: []string{"a.b,c.d"}},
		"https address":     {Endpoint: "http://example.com"},
	})
	standin.WantPowers(t, validate, daytona.Options{Snapshot: "a"})
	standin.WantPowers(t, validate, daytona.Options{Endpoint: "https://example.com/api", PublicPorts: true},
		"send your Daytona key and the repository to https://example.com/api", cloud.PublicPorts)
}

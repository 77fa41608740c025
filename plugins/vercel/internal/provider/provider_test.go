package provider

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/vercel"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var subject = standin.Subject{Provider: "vercel", Key: "VERCEL_TOKEN", Start: func(t *testing.T) standin.Target {
	return newStandIn(t).target(vercel.Options{})
}}

func (s *standIn) target(options vercel.Options) standin.Target {
	options.Endpoint = s.URL
	return standin.Target{Cloud: s.Cloud, Options: sdk.OptionsOf(options), HostEnv: map[string]string{
		"VERCEL_TOKEN": testToken, "VERCEL_TEAM_ID": testTeam, "VERCEL_PROJECT_ID": testProject,
	}}
}

func TestVercel(t *testing.T) { standin.Test(t, subject) }

//go:embed testdata/sdk.mjs
var sdkModule string

func TestStandInSuitsTheSDK(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	s.Inject(standin.Create, standin.RateLimited)
	standin.RunSDK(t, sdkModule, "STAND_IN="+s.URL, "VERCEL_TOKEN="+testToken, "VERCEL_TEAM_ID="+testTeam, "VERCEL_PROJECT_ID="+testProject)
}

func TestOptionsReachTheService(t *testing.T) {
	t.Parallel()
	allow := []string{"*.example.com", "10.0.0.0/8"}
	for _, c := range []struct {
		options vercel.Options
		mode    sdk.NetworkMode
		want    string
	}{
		{vercel.Options{}, sdk.NetworkDefault, " { } {0}  [] {allow-all [] {[] []}}"},
		{vercel.Options{Image: "mine", CPUs: 4, Region: "fra1", Ports: []int{3000}, Network: "none"}, sdk.NetworkOpen, "mine { } {4} fra1 [3000] {deny-all [] {[] []}}"},
		{vercel.Options{Snapshot: "snap_1", Allow: allow, Deny: []string{"10.1.0.0/16"}}, sdk.NetworkOpen, " {snapshot snap_1} {0}  [] { [*.example.com] {[10.0.0.0/8] [10.1.0.0/16]}}"},
		{vercel.Options{Allow: allow}, sdk.NetworkNone, " { } {0}  [] {deny-all [] {[] []}}"},
		{vercel.Options{}, sdk.NetworkAllow, " { } {0}  [] { [example.net] {[] []}}"},
		{vercel.Options{}, sdk.NetworkPublic, " { } {0}  [] { [*] {[0.0.0.0/0] [10.0.0.0/8 100.64.0.0/10 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16]}}"},
	} {
		s := newStandIn(t)
		if _, err := standin.NewHost(t, subject, s.target(c.options)).TryCreate(&pb.CreateRequest{NetworkMode: c.mode, AllowHosts: []string{"example.net"}}); err != nil {
			t.Fatal(err)
		}
		a := s.all()[0].asked
		if got := fmt.Sprintf("%s %v %v %s %v %v", a.Image, a.Source, a.Resources, a.Region, a.Ports, a.NetworkPolicy); got != c.want || a.Persistent == nil || *a.Persistent {
			t.Errorf("%+v\n got: %q, persistent %v\nwant: %q", c.options, got, a.Persistent, c.want)
		}
	}
}

func TestOIDCTokenNamesItsProject(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	s.token = "head." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"owner_id":%q,"project_id":%q}`, testTeam, testProject)) + ".signature"
	target := s.target(vercel.Options{})
	target.HostEnv = map[string]string{"VERCEL_OIDC_TOKEN": s.token}
	standin.NewHost(t, subject, target).MustCreate().Expect("pwd", "/vercel/workspace\n")

	target.HostEnv = map[string]string{"VERCEL_TOKEN": testToken}
	h := standin.NewHost(t, subject, target)
	h.WantFailure(h.Check(t.Context(), h.Options), sdk.FailureLogin, "VERCEL_PROJECT_ID")
}

func TestWaitsForAPendingSandbox(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	s.pending = 2
	standin.NewHost(t, subject, s.target(vercel.Options{})).MustCreate()
	if finds := s.Requests(standin.Find); len(finds) < 2 || s.Requests(standin.Start)[0].Before(finds[1]) {
		t.Errorf("it looked at %v, and started a command at %v", finds, s.Requests(standin.Start))
	}
}

func TestLastsAsLongAsThePlanAllows(t *testing.T) {
	t.Parallel()
	standin.NewHost(t, subject, subject.Start(t)).WantPlanLimit(hobbyTimeout, "Hobby")
}

func TestExposingAPortKeepsTheOthers(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	h := standin.NewHost(t, subject, s.target(vercel.Options{Ports: []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}}))
	b := h.MustCreate()
	for _, port := range []uint16{15, 1} {
		if endpoint, err := h.ExposePort(t.Context(), h.Options, b.Ref, port); endpoint.GetUrl() == "" {
			t.Errorf("port %d: %v", port, err)
		}
	}
	_, err := h.ExposePort(t.Context(), h.Options, b.Ref, 16)
	h.WantFailure(err, sdk.FailureInvalid, "15 ports")
}

func TestValidate(t *testing.T) {
	standin.WantRefused(t, validate, map[string]vercel.Options{
		"image or snapshot": {Image: "a", Snapshot: "b"},
		"cpus is -1":        {CPUs: -1},
		"out of allow":      {Deny: []string{"10.0.0.0/8"}},
		"Vercel allows 15":  {Ports: make([]int, 16)},
		"no port":           {Ports: []int{65536}},
		"deny a domain":     {Allow: []string{"*"}, Deny: []string{"example.com"}},
		"https address":     {Endpoint: "http://example.com"},
	})
	standin.WantPowers(t, validate, vercel.Options{CPUs: 4})
	standin.WantPowers(t, validate, vercel.Options{Endpoint: "https://example.com/api", Team: "a", Project: "b", Ports: []int{80}},
		"send your Vercel token and the repository to https://example.com/api", `make sandboxes in the Vercel team "a"`,
		`make sandboxes in the Vercel project "b"`, "let anyone who has the URL reach the sandbox's ports [80]")
}

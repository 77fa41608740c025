package provider

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/apple"
	"github.com/sandcastle-go/sandcastle/plugins/apple/internal/cli"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/conformance"
)

func TestConformance(t *testing.T) {
	f := newFixture(t, apple.Options{})
	conformance.Test(t, conformance.Subject{
		Plugin: filepath.Join(testenv.Bin(t), "sandcastle-plugin-apple"), Provider: "apple",
		Options: sdk.OptionsOf(f.config.Options), HostEnv: f.config.HostEnv,
	})
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]apple.Options{
		`image "--ssh"`:      {Image: "--ssh"},
		`network "host"`:     {Network: "host"},
		`network "a,mtu=1"`:  {Network: "a,mtu=1"},
		`dns "example.test"`: {DNS: []string{"example.test"}},
		"the limit is 16":    {DNS: slices.Repeat([]string{"::1"}, 17)},
		"from 200m":          {Memory: "199m"},
		`memory "much"`:      {Memory: "much"},
		"cpus -1":            {CPUs: -1},
		"a hook with `sudo`": {UID: new(0)},
		"gid -1":             {GID: new(-1)},
	} {
		_, err := powers(config{Options: options})
		wantFailure(t, err, sdk.FailureInvalid, want)
	}
}

func TestPowersNameWhatReachesTheHost(t *testing.T) {
	got, err := powers(config{Options: apple.Options{
		Mounts: []apple.Mount{{Host: "/usr", Sandbox: "/opt/usr", ReadOnly: true}}, Network: "lab", DNS: []string{"192.0.2.1"}, CPUs: 2,
	}})
	if want := []string{"mount /usr, read-only", "join the network lab", "use the name server 192.0.2.1"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestCheckGivesEachCure(t *testing.T) {
	f := newFixture(t, apple.Options{})
	must(t, check(t.Context(), f.config))
	facts, err := explain(t.Context(), f.config)
	if must(t, err); !strings.Contains(facts[0], "container 1.2.2 at "+standInDir) || !strings.HasSuffix(facts[1], "("+runtime.GOARCH+")") {
		t.Errorf("the facts are %q", facts)
	}

	f.config.Options.UID = new(501)
	wantFailure(t, check(t.Context(), f.config), sdk.FailureInvalid, "built for user 1000, but the sandbox runs as user 501")
	f.config.Options.Image = "sandcastle:absent"
	wantFailure(t, f.create(), sdk.FailureOther, "sandcastle apple build-image --image-name sandcastle:absent --sandbox-opt uid=501")

	f.write("service/down", "")
	wantFailure(t, check(t.Context(), f.config), sdk.FailureUnavailable, "start it with `container system start`")
	_, err = list(t.Context(), f.config)
	wantFailure(t, err, sdk.FailureUnavailable, "start it with `container system start`")
	for _, version := range []string{"0.12.3", "1.2.0"} {
		f.write("service/version", version)
		wantFailure(t, check(t.Context(), f.config), sdk.FailureUnavailable, "install 1.2.1 or later")
	}

	// Neither a program in the repository nor a namesake of Apple's will do.
	must(t, os.Symlink(standInDir+"/container", f.dir+"/repo/container"))
	must(t, os.Symlink("/bin/echo", f.dir+"/home/container"))
	for _, path := range []string{"", f.dir + "/repo", f.dir + "/home"} {
		f.config.HostEnv["PATH"] = path
		wantFailure(t, check(t.Context(), f.config), sdk.FailureUnavailable, "needs macOS 26 on Apple silicon")
	}
}

func TestOptionsBecomeFlagsAndNoSecretDoes(t *testing.T) {
	f := newFixture(t, apple.Options{CPUs: 2, Memory: "1.5g", DNS: []string{"192.0.2.1"}, Network: "lab"})
	wantFailure(t, f.create(), sdk.FailureOther, "network lab not found")
	f.request.NetworkMode = sdk.NetworkNone
	must(t, f.create())
	said, err := output(t.Context(), f.box, sdk.Command{Argv: []string{"printenv", "KEY"}, Env: []string{"KEY=dummy-secret"}})
	if err != nil || said != "dummy-secret" {
		t.Fatalf("got %q, %v", said, err)
	}
	calls := f.read("service/calls")
	for _, flag := range []string{"--cpus 2 ", "--memory 1536M ", "--dns 192.0.2.1 ", "--network none "} {
		if !strings.Contains(calls, flag) {
			t.Errorf("%s is not in:\n%s", flag, calls)
		}
	}
	if strings.Contains(calls+f.read("service/stdio.log"), said) {
		t.Error("the secret is in a command line or in the service's log")
	}
	f.expect("git config safe.directory", "*")
}

func TestListAndDestroy(t *testing.T) {
	f := newFixture(t, apple.Options{})
	must(t, f.create())
	found, err := list(t.Context(), f.config)
	if err != nil || len(found) != 1 || found[0].ID != f.request.ID || found[0].State != "running" || time.Since(found[0].CreatedAt) > time.Hour {
		t.Fatalf("got %+v, %v", found, err)
	}

	ref := sdk.SandboxRef{ID: f.request.ID, StateDir: f.request.StateDir}
	down := f.write("service/down", "")
	wantFailure(t, destroy(t.Context(), f.config, ref), sdk.FailureUnavailable, "container system start")
	must(t, os.Remove(down))
	f.write("service/stopping", "")
	must(t, destroy(t.Context(), f.config, ref))
	if found, err = list(t.Context(), f.config); err != nil || len(found) != 0 {
		t.Errorf("left: %+v, %v", found, err)
	}
	_, err = script(t.Context(), f.box, "true")
	wantFailure(t, err, sdk.FailureGone, "the container was removed")
}

func TestAnAnswerOfAnotherShapeIsNamed(t *testing.T) {
	f := newFixture(t, apple.Options{})
	must(t, f.create())
	program, err := cli.Find(t.Context(), f.config.HostEnv, "")
	must(t, err)
	version := f.write("service/version", "0.12.3")
	_, err = program.List(t.Context())
	wantFailure(t, err, sdk.FailureOther, "cannot read what `container list` prints")
	must(t, os.Remove(version))
}

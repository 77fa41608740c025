package engine

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestCommands(t *testing.T) {
	asBothUsers(t, docker.Options{}, func(t *testing.T, f *fixture) {
		must(t, kind.check(t.Context(), f.config))
		f.create()
		f.want(sh(`pwd; echo $HOME; image-tool; touch ~/new ~/.local/bin/new; echo work > made`),
			"/home/agent/workspace\n/home/agent\ninstalled in the image")
		if got, err := os.ReadFile(f.request.Workspace + "/made"); string(got) != "work\n" {
			t.Errorf("the host has %q, %v", got, err)
		}
		if _, code := f.run(sh("exit 7")); code != 7 {
			t.Errorf("exit code %d", code)
		}

		data := make([]byte, 8<<20)
		rand.Read(data)
		var echoed bytes.Buffer
		_, err := f.box.Exec(t.Context(), sdk.Command{Argv: []string{"cat"}, Stdin: bytes.NewReader(data), Stdout: &echoed})
		if err != nil || sha256.Sum256(echoed.Bytes()) != sha256.Sum256(data) {
			t.Errorf("%d bytes came back, changed: %v", echoed.Len(), err)
		}

		for _, cmd := range []sdk.Command{sh("stty size"), sudo("stty size")} {
			cmd.Terminal = &sdk.TerminalSize{Columns: 100, Rows: 30}
			f.want(cmd, "30 100")
		}
		f.destroy()
		if n := f.containers(); n != 0 {
			t.Errorf("%d containers are left", n)
		}
	})
}

func TestWithNoNetworkThereIsStillALocalhost(t *testing.T) {
	asBothUsers(t, docker.Options{}, func(t *testing.T, f *fixture) {
		f.request.NetworkMode = sdk.NetworkNone
		f.create()
		// The kernel puts tunnel devices that are down in every namespace.
		const script = `getent hosts 127.0.0.1 | grep -o localhost | head -n 1; grep -lx 0x9 /sys/class/net/*/flags; tail -n +2 /proc/net/route`
		for _, cmd := range []sdk.Command{sh(script), sudo(script)} {
			f.want(cmd, "localhost\n/sys/class/net/lo/flags")
		}
		ours, err := os.Readlink("/proc/self/ns/net")
		must(t, err)
		if theirs, _ := f.run(sh("readlink /proc/self/ns/net")); theirs == ours {
			t.Errorf("the container is in the host's network, %s", ours)
		}
		f.want(sudo("echo 127.0.0.2 db >> /etc/hosts"), "")
		f.want(sh("getent hosts db | cut -d ' ' -f 1"), "127.0.0.2")
	})
}

func TestEngineLearnsNoSecret(t *testing.T) {
	f := newFixture(t, docker.Options{Env: map[string]string{"OTHER": "dummy123"}}).create()
	cmd := sh("echo $TOKEN")
	cmd.Env = []string{"TOKEN=dummy123"}
	f.want(cmd, "dummy123")
	found := f.inspect()
	encoded, err := json.Marshal(found)
	must(t, err)
	if bytes.Contains(encoded, []byte("dummy123")) || found.HostConfig.LogConfig.Type != "none" || found.LogPath != "" {
		t.Errorf("the engine has a secret or a log: %s", encoded)
	}
}

func TestDestroyFromALaterProcess(t *testing.T) {
	f := newFixture(t, docker.Options{})
	must(t, kind.destroy(t.Context(), f.config, sdk.SandboxRef{ID: f.request.ID, StateDir: f.dir + "/none"}))

	elsewhere := config{HostEnv: map[string]string{"ENGINE": "unix://" + f.dir + "/none.sock", "PATH": os.Getenv("PATH")}}
	for _, destroy := range []func(id string) error{
		func(id string) error { return kind.destroy(t.Context(), f.config, sdk.SandboxRef{ID: id}) },
		func(id string) error {
			return kind.destroy(t.Context(), elsewhere, sdk.SandboxRef{ID: id, StateDir: f.request.StateDir})
		},
		func(id string) error {
			return kind.destroy(t.Context(), elsewhere, sdk.SandboxRef{ID: id, Handle: f.box.Info().Handle})
		},
	} {
		f.create()
		must(t, destroy(f.request.ID))
		if n := f.containers(); n != 0 {
			t.Errorf("%d containers are left", n)
		}
		must(t, destroy(f.request.ID))
		_, err := f.box.Exec(t.Context(), sh("true"))
		wantFailure(t, err, sdk.FailureGone, "")
		f.destroy()
	}

	err := kind.destroy(t.Context(), f.config, sdk.SandboxRef{ID: f.request.ID, Handle: []byte(`{"version":2}`)})
	wantFailure(t, err, sdk.FailureOther, "the release that made it")
}

func TestCancelledCreateLeavesNothing(t *testing.T) {
	f := newFixture(t, docker.Options{})
	for patience := 5 * time.Millisecond; f.box == nil; patience *= 2 {
		// Not a deadline, which a dial can notice before its context does.
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(patience, cancel)
		box, err := kind.create(ctx, f.config, f.request)
		if err == nil {
			f.box = box
		} else if ctx.Err() == nil {
			t.Fatal(err)
		}
		cancel()
		must(t, kind.destroy(t.Context(), f.config, sdk.SandboxRef{ID: f.request.ID, StateDir: f.request.StateDir}))
		if n := f.containers(); n != 0 {
			t.Fatalf("cancelled after %v, it left %d containers", patience, n)
		}
	}
}

func TestSandboxesThatStartTogetherShareOneLayer(t *testing.T) {
	first := newFixture(t, docker.Options{UID: new(4321), GID: new(4321), Network: "none"})
	first.buildImage("sandcastle-test:"+newID(), "USER agent")
	all := []*fixture{first}
	for range 7 {
		all = append(all, newFixture(t, first.config.Options))
	}
	failures := make([]error, len(all))
	var starting sync.WaitGroup
	for i, f := range all {
		starting.Go(func() { failures[i] = f.tryCreate() })
	}
	starting.Wait()
	must(t, errors.Join(failures...))
	for _, f := range all {
		if got, want := f.inspect().Image, first.inspect().Image; got != want {
			t.Errorf("one runs %s and another %s", got, want)
		}
	}
}

const orderVariable = "SANDCASTLE_TEST_CREATE"

type order struct {
	Config                  config
	ID, Workspace, StateDir string
	Detached                bool
}

// createAndHang is the plugin that TestKilledPlugin kills.
func createAndHang(encoded string) {
	var o order
	if err := json.Unmarshal([]byte(encoded), &o); err != nil {
		panic(err)
	}
	ctx := context.Background()
	box, err := kind.create(ctx, o.Config, sdk.CreateRequest{ID: o.ID, Workspace: o.Workspace, StateDir: o.StateDir, Detached: o.Detached, Notify: func(string) {}})
	if err != nil {
		panic(err)
	}
	daemon := sudo("sleep 600 &")
	daemon.KeepChildren = true
	if _, err := box.Exec(ctx, daemon); err != nil {
		panic(err)
	}
	agent := sh(`trap "" TERM HUP; echo ready; sleep 600`)
	agent.Stdout = os.Stdout
	panic(fmt.Sprint(box.Exec(ctx, agent)))
}

// createAndKill has another process make the sandbox, and kills that in mid-command.
func (f *fixture) createAndKill() {
	t := f.t
	encoded, err := json.Marshal(order{f.config, f.request.ID, f.request.Workspace, f.request.StateDir, f.request.Detached})
	must(t, err)
	plugin := exec.CommandContext(t.Context(), os.Args[0])
	plugin.Env, plugin.Stderr = []string{orderVariable + "=" + string(encoded), engineVariable + "=" + kind.Name}, os.Stderr
	out, err := plugin.StdoutPipe()
	must(t, err)
	must(t, plugin.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	must(t, err)
	if f.containers() == 0 {
		t.Fatal("there is no container to end")
	}
	must(t, plugin.Process.Kill())
	_ = plugin.Wait()
}

func TestKilledPlugin(t *testing.T) {
	asBothUsers(t, docker.Options{}, func(t *testing.T, f *fixture) {
		f.createAndKill()
		// Podman may keep a stopped container until Destroy, if a helper shared it.
		for deadline := time.Now().Add(time.Minute); f.count(!kind.Podman) > 0; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the container outlived the plugin")
			}
		}
		if f.destroy(); f.containers() > 0 {
			t.Error("a container is left")
		}
	})
}

// BenchmarkLifecycle sets all that a run asks of the provider beside the engine's
// own command's cheapest container. They take turns, so that load weighs on both.
func BenchmarkLifecycle(b *testing.B) {
	f := newFixture(b, docker.Options{}).create()
	f.destroy()
	var ours, theirs time.Duration
	for b.Loop() {
		began := time.Now()
		must(b, kind.check(b.Context(), f.config))
		f.create().want(sdk.Command{Argv: []string{"true"}}, "")
		f.destroy()
		ours += time.Since(began)

		began = time.Now()
		run := exec.Command(kind.Name, "run", "--rm", "--pull=never", "--entrypoint", "true", f.config.Options.Image)
		run.Env = []string{"PATH=" + os.Getenv("PATH"), "DOCKER_HOST=" + f.engine.endpoint.Host}
		if kind.Podman {
			run.Env = append(run.Env, f.engine.endpoint.Local.Env...)
		}
		out, err := run.CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		theirs += time.Since(began)
	}
	b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
	b.ReportMetric(float64(theirs)/float64(b.N), kind.Name+"-run-ns/op")
	b.ReportMetric(float64(ours)/float64(theirs), "x-"+kind.Name+"-run")
}

package engine

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (f *fixture) tryAttach() (sdk.Sandbox, error) {
	ref := sdk.SandboxRef{ID: f.request.ID, StateDir: f.request.StateDir}
	return kind.attach(f.t.Context(), f.config, sdk.AttachRequest{SandboxRef: ref, Notify: f.request.Notify})
}

// attach makes a new connection the fixture's own, and returns the one that was.
func (f *fixture) attach() (earlier sdk.Sandbox) {
	f.t.Helper()
	box, err := f.tryAttach()
	must(f.t, err)
	earlier, f.box = f.box, box
	return earlier
}

const countSleepers = `cat /proc/[0-9]*/comm 2>/dev/null | grep -c '^sleep' || :`

func TestADetachedContainerOutlastsItsConnections(t *testing.T) {
	f := newFixture(t, docker.Options{})
	f.request.Detached = true
	lingering := sh("echo own > /tmp/own; sleep 600 &")
	lingering.KeepChildren = true
	f.create().want(lingering, "")
	f.want(sudo("echo root > /etc/hook"), "")

	first := f.attach()
	f.want(sudo("cat /tmp/own /etc/hook"), "own\nroot")
	f.want(sh(countSleepers), "1")
	must(t, first.Close())
	f.want(sudo(countSleepers), "0")

	all, err := kind.list(t.Context(), f.config)
	must(t, err)
	all = slices.DeleteFunc(all, func(l sdk.Listing) bool { return l.ID != f.request.ID })
	if len(all) != 1 || all[0].State != "running" {
		t.Errorf("listed as %+v", all)
	}

	must(t, f.box.Close())
	must(t, f.engine.ContainerStop(t.Context(), containerName(f.request.ID, ""), container.StopOptions{}))
	f.attach()
	f.want(sh("cat /tmp/own"), "own")

	f.destroy()
	_, err = f.tryAttach()
	wantFailure(t, err, sdk.FailureGone, "no container")
}

func TestAKilledPluginTakesOnlyItsCommandsFromADetachedContainer(t *testing.T) {
	f := newFixture(t, docker.Options{})
	f.request.Detached = true
	f.createAndKill()
	f.attach()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if count, _ := f.run(sh(countSleepers)); count == "0" {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s commands outlived the plugin", count)
		}
	}
}

func TestDetachKeysAreOnlyBytes(t *testing.T) {
	f := newFixture(t, docker.Options{})
	f.request.Detached = true
	f.create()
	input, typing := io.Pipe()
	output, echo := io.Pipe()
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := f.box.Exec(ctx, sdk.Command{Argv: []string{"cat"}, Stdin: input, Stdout: echo})
		echo.CloseWithError(err)
	}()
	// Podman reads 32 KiB at a time, so one of these frames leaves it a last byte alone.
	for size := 32<<10 - 16; size <= 32<<10; size++ {
		keys, echoed := bytes.Repeat([]byte{detachKey}, size), make([]byte, size)
		_, err := typing.Write(keys)
		must(t, err)
		if n, err := io.ReadFull(output, echoed); err != nil || !bytes.Equal(echoed, keys) {
			t.Fatalf("%d of %d bytes came back: %v", n, size, err)
		}
	}
	typing.Close()
	_, err := io.ReadAll(output)
	must(t, err)
}

package engine

import (
	"errors"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestARequestHardensTheContainerAndShortagesAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, docker.Options{Image: "no-such-image", Memory: "64m", Pids: 1000, CapAdd: []string{"CHOWN"}})
	f.request.Image = f.testImage
	f.request.Limits = sdk.Limits{MemoryBytes: 1 << 30, Processes: 40, TmpBytes: 1 << 20, Hardened: true}
	err := f.tryCreate()
	if failure, ok := errors.AsType[*sdk.Failure](err); ok && rootless && failure.Class == sdk.FailureUnavailable {
		wantFailure(t, err, sdk.FailureUnavailable, "cgroup v2")
		return
	}
	must(t, err)
	f.want(sh(`grep CapBnd /proc/self/status`), "CapBnd:\t0000000000000000")
	f.wantRefused(sh(`head -c 2000000 /dev/zero >/tmp/full`), "No space")
	_, err = f.box.Exec(t.Context(), sudo("true"))
	wantFailure(t, err, sdk.FailureInvalid, "no root")
	for script, want := range map[string]sdk.Exit{
		`head -c 200000000 /dev/zero | tail -n 1`:       {Code: 137, OutOfMemory: true},
		`for n in $(seq 100); do sleep 30 & done; wait`: {Code: 2, OutOfProcesses: true},
		`kill -9 $$`: {Code: 137},
	} {
		if got, err := f.box.Exec(t.Context(), sh(script)); got != want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", script, got, err, want)
		}
	}
}

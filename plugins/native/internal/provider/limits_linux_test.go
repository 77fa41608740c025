package provider

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/native"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/cgroup"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (b box) exits(script string) sdk.Exit {
	b.t.Helper()
	exit, err := b.Exec(b.t.Context(), sh(script))
	must(b.t, err)
	return exit
}

// outlivesEachExcess wants limits of 64 MiB and 40 processes.
func (b box) outlivesEachExcess() {
	b.t.Helper()
	if exit := b.exits(`{ head -c 200000000 /dev/zero && sleep 30; } | tail -n 1`); exit != (sdk.Exit{Code: 137, OutOfMemory: true}) {
		b.t.Errorf("a command that took too much memory ended with %+v", exit)
	}
	if exit := b.exits(`for n in $(seq 100); do sleep 30 & done; wait`); exit.Code == 0 || !exit.OutOfProcesses || exit.OutOfMemory {
		b.t.Errorf("a command with too many processes ended with %+v", exit)
	}
	if exit := b.exits(`kill -9 $$`); exit != (sdk.Exit{Code: 137}) {
		b.t.Errorf("a later command that was only killed ended with %+v", exit)
	}
}

func TestLimitsWithoutCgroups(t *testing.T) {
	usual := findParents
	findParents = func() cgroup.Parents { return nil }
	t.Cleanup(func() { findParents = usual })
	h := newHost(t)
	h.config.Options = native.Options{Memory: "64m", Pids: 1000, CPUs: 0.5}
	h.request.Limits = sdk.Limits{MemoryBytes: 1 << 30, Processes: 40}
	b := h.create()
	b.outlivesEachExcess()
	b.prints("nproc", "1")
	// Forked shells share what their parent holds, which must be counted once.
	b.prints(`held=$(head -c 8000000 /dev/zero | tr '\0' x); for n in $(seq 10); do (sleep 0.5; :) & done; wait; echo ${#held}`, "8000000")
	if facts := strings.Join(explainLimits(), "\n"); !strings.Contains(facts, "memory by watching") || !strings.Contains(facts, "systemd-run") {
		t.Errorf("doctor would say: %s", facts)
	}
}

func TestLimitsByCgroups(t *testing.T) {
	if os.Geteuid() != 0 && len(findParents()) < 3 {
		return // Root's run of the tests covers it.
	}
	if len(findParents()) < 3 {
		testenv.Missing(t, "writable cgroups for memory, pids and cpu")
	}
	h := newHost(t)
	h.config.Options = native.Options{Memory: "64m", Pids: 40, CPUs: 1.5}
	var groups []string
	t.Cleanup(func() {
		for _, dir := range groups {
			if _, err := os.Stat(dir); err == nil {
				t.Errorf("%s is left", dir)
			}
		}
	})
	// The first is as a deleted state folder leaves it, and the second is someone else's.
	orphan := filepath.Join(findParents()[cgroup.Pids].Dir, state(t.TempDir()).groupName())
	groups = append(groups, orphan)
	must(t, os.Mkdir(orphan, 0o755))
	must(t, os.Mkdir(orphan+".scope", 0o755))
	defer func() { must(t, os.Remove(orphan+".scope")) }()
	b := h.create()
	for _, parent := range findParents() {
		groups = append(groups, filepath.Join(parent.Dir, state(h.request.StateDir).groupName()))
	}
	b.outlivesEachExcess()
	b.prints(`cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1`, "150000")
	b.refuses(`cd /sys/fs/cgroup; cd pids || :; echo max >pids.max`)
}

func TestBadLimitsAreRefused(t *testing.T) {
	for want, options := range map[string]native.Options{"memory": {Memory: "512"}, "pids": {Pids: 3}, "cpus": {CPUs: -1}} {
		if _, err := validate(config{Options: options}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

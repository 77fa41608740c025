package cgroup

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const top = "sys/fs/cgroup/"

// machine lays files out as the kernel would show them.
func machine(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestFind(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  Parents
	}{
		"a user's service manager": {map[string]string{
			"proc/self/cgroup":                       "0::/app.slice/a:b.scope\n",
			top + "app.slice/a:b.scope/cgroup.procs": "7\n",
			top + "app.slice/cgroup.procs":           "",
			top + "app.slice/cgroup.controllers":     "memory pids\n",
		}, Parents{Memory: {Dir: top + "app.slice"}, Pids: {Dir: top + "app.slice"}}},
		"the machine's root": {map[string]string{
			"proc/self/cgroup": "0::/\n", top + "cgroup.procs": "1\n", top + "cgroup.subtree_control": "cpu io\n",
		}, Parents{CPU: {Dir: top}}},
		"a container's root": {map[string]string{
			"proc/self/cgroup": "0::/\n", top + "cgroup.procs": "1\n", top + "cgroup.controllers": "memory pids cpu\n",
		}, Parents{}},
		"version 1": {map[string]string{
			"proc/self/cgroup": "3:cpu,cpuacct:/job\n2:memory:/hidden\n0::/\n", top + "cpu,cpuacct/job/cgroup.procs": "1\n",
		}, Parents{CPU: {Dir: top + "cpu,cpuacct/job", V1: true}}},
	} {
		root := machine(t, c.files)
		got := Find(root)
		if !maps.EqualFunc(got, c.want, func(a, b Parent) bool { return a == Parent{filepath.Join(root, b.Dir), b.V1} }) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestVersion2HasOneGroupAndLeavesWhatItCannotLimit(t *testing.T) {
	want := map[string]string{"cgroup.subtree_control": "+cpu", "box/memory.max": "1024", "box/cpu.max": "50000 100000", "box/cgroup.procs": "7"}
	root := machine(t, map[string]string{"cgroup.subtree_control": "memory", "box/memory.max": "", "box/cpu.max": "", "box/cgroup.procs": ""})
	groups, rest := Parents{Memory: {Dir: root}, CPU: {Dir: root}}.Plan("box", sdk.Limits{MemoryBytes: 1024, Processes: 64, CPUs: 0.5})
	if len(groups) != 1 || rest != (sdk.Limits{Processes: 64}) {
		t.Fatalf("got %v, and %+v is left", groups, rest)
	}
	if err := groups[0].Admit(7); err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if got := read(root, name); !strings.HasPrefix(got, value) {
			t.Errorf("%s has %q, want %q", name, got, value)
		}
	}
}

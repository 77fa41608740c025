package provider

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// lingers leaves a process that holds the pipe "held" open, and says when it does.
const lingers = `exec 3> held; setsid sleep 600 & echo`

// heldPipe returns a test of whether any process still has the pipe open. Reading the
// pipe would not tell, since the kernel closes it a moment after a process has let go.
func heldPipe(h *host) (held func() bool) {
	path := h.request.Workspace + "/held"
	must(h.t, unix.Mkfifo(path, 0o600))
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(h.t, err)
	h.t.Cleanup(func() { _ = unix.Close(fd) })
	pipe, err := os.Stat(path)
	must(h.t, err)
	return func() bool {
		processes, err := os.ReadDir("/proc")
		must(h.t, err)
		return slices.ContainsFunc(processes, func(process os.DirEntry) bool {
			pid, _ := strconv.Atoi(process.Name())
			open, err := os.Stat("/proc/" + process.Name() + "/fd/3")
			return pid > 0 && pid != os.Getpid() && err == nil && os.SameFile(open, pipe)
		})
	}
}

func TestCloseEndsProcessesAndDestroyRemovesFiles(t *testing.T) {
	h := newHost(t)
	must(t, h.destroy(t.Context()))
	held := heldPipe(h)
	b := h.create()
	cmd := sh("mkdir -p ~/go/mod/x; chmod 0 ~/go/mod ~/go /tmp; " + lingers)
	cmd.KeepChildren = true
	if out, _ := b.run(cmd); !held() {
		t.Fatalf("nothing lingers: %s", out)
	}
	must(t, b.Close())
	if held() {
		t.Error("a process outlived Close")
	}
	must(t, h.destroy(t.Context()))
	if left, _ := os.ReadDir(h.request.StateDir); len(left) > 0 {
		t.Errorf("Destroy left %v", left)
	}
}

func TestDestroyOutlastsAKilledPlugin(t *testing.T) {
	const topVariable = "SANDCASTLE_TEST_DOOMED"
	if top := os.Getenv(topVariable); top != "" {
		cmd := sh(lingers + "; wait")
		cmd.Stdout = os.Stdout
		_, err := hostAt(t, top).create().Exec(t.Context(), cmd)
		t.Fatalf("was not killed: %v", err)
	}
	h := newHost(t)
	held := heldPipe(h)
	plugin := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	plugin.Env = append(os.Environ(), topVariable+"="+h.top)
	out, err := plugin.StdoutPipe()
	must(t, err)
	must(t, plugin.Start())
	_, err = io.ReadFull(out, make([]byte, 1))
	must(t, err)

	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if err := h.destroy(impatient); err == nil || !held() || !state(h.request.StateDir).inhabited() {
		t.Errorf("a live sandbox was taken for dead: %v", err)
	}
	must(t, plugin.Process.Kill())
	must(t, h.destroy(t.Context()))
	if held() {
		t.Error("a process outlived Destroy")
	}
	_ = plugin.Wait()
}

func BenchmarkCheck(b *testing.B) {
	h := newHost(b)
	for b.Loop() {
		must(b, check(b.Context(), h.config))
	}
}

// BenchmarkLifecycle is Create, one Exec, Close and Destroy.
func BenchmarkLifecycle(b *testing.B) {
	for name, change := range map[string]func(*host){
		"system PATH": func(*host) {},
		"no network":  func(h *host) { h.request.NetworkMode = sdk.NetworkNone },
		"own PATH": func(h *host) {
			h.config.HostEnv = map[string]string{"PATH": os.Getenv("PATH"), "HOME": os.Getenv("HOME")}
		},
	} {
		b.Run(name, func(b *testing.B) {
			h := newHost(b)
			change(h)
			for b.Loop() {
				sandbox, err := create(b.Context(), h.config, h.request)
				must(b, err)
				box{sandbox, b}.run(sdk.Command{Argv: []string{"true"}})
				must(b, sandbox.Close())
				must(b, h.destroy(b.Context()))
			}
		})
	}
}

package confine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/server"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/view"
)

// EnterIfAsked must be the first call in main. In a process made by [Start], it
// does not return.
func EnterIfAsked() {
	if len(os.Args) == 1 && os.Args[0] == entryName && os.Getpid() == 1 {
		fmt.Fprintln(os.Stderr, enter())
		os.Exit(1)
	}
}

// enter returns only if it fails.
func enter() error {
	// Powers belong to a thread, and exec keeps those of the one that calls it.
	runtime.LockOSThread()

	var todo orders
	pipe := os.NewFile(ordersFD, "orders")
	if err := errors.Join(gob.NewDecoder(pipe).Decode(&todo), pipe.Close()); err != nil {
		return fmt.Errorf("reading the plan: %w", err)
	}
	if todo.Loopback {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("bringing loopback up: %w", err)
		}
		// As in a container, any port can be opened. Where this is refused, low ones cannot.
		_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	}
	// Runtimes then find their limits at the top of /sys/fs/cgroup. Nothing else rests on it.
	_ = unix.Unshare(unix.CLONE_NEWCGROUP)
	if err := buildRoot(todo.Plan.Steps, todo.Root); err != nil {
		return err
	}
	if err := os.Chdir(view.Workspace); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(view.Hostname)); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	if err := errors.Join(limitProcesses(todo.Limits.Processes), limitProcessors(todo.Limits.CPUs)); err != nil {
		return fmt.Errorf("setting limits: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := installFilter(todo.Root); err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	// Only the first thread has it so far. Had the plugin died meanwhile, the guest
	// would find its input closed.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return fmt.Errorf("tying the sandbox to the plugin: %w", err)
	}
	watched := server.Watched{MemoryBytes: todo.Limits.MemoryBytes, Processes: todo.Limits.Processes}
	return fmt.Errorf("starting the guest: %w", syscall.Exec(view.Guest, append([]string{"sandcastle-guest"}, watched.Args()...), todo.Plan.Env))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func dropCapabilities() error {
	// The kernel may know more of them than this program; EINVAL marks its last.
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData // This empties the ambient set too.
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

package confine

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/internal/child"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/view"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// entryName, as argv[0], asks the plugin to be a sandbox's first process.
	entryName = "sandcastle-native-init"
	ordersFD  = 3
	maxStderr = 4 << 10
	// stdinBytes has room for several frames, where a pipe's usual size falls just short
	// of one. It counts against the user's quota, which is 64 MiB for all pipes.
	stdinBytes = 256 << 10
)

// orders are what the first process is told.
type orders struct {
	Plan     view.Plan
	Root     bool
	Loopback bool
	// Limits are those that no cgroup enforces.
	Limits sdk.Limits
}

// Process is a sandbox's first process. When it ends, the kernel ends the rest.
// Reading and writing it is talking to the guest.
type Process struct {
	cmd        *exec.Cmd
	ownNetwork bool
	stderr     *tail.Buffer
	exited     chan struct{}

	orders, stdin, stdout *os.File
}

// Start makes the namespaces, in which the process then waits for [Process.Enter].
// It keeps held open for as long as it lives, and dies with the caller.
func Start(ownNetwork bool, held *os.File) (*Process, error) {
	ordersEnd, orders, err1 := os.Pipe()
	stdinEnd, stdin, err2 := os.Pipe()
	stdout, stdoutEnd, err3 := os.Pipe()
	defer closeAll(ordersEnd, stdinEnd, stdoutEnd)
	p := &Process{
		ownNetwork: ownNetwork, stderr: tail.New(maxStderr), exited: make(chan struct{}),
		orders: orders, stdin: stdin, stdout: stdout,
	}
	p.cmd = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{entryName}, Env: []string{}, Dir: "/",
		Stdin: stdinEnd, Stdout: stdoutEnd, Stderr: p.stderr, ExtraFiles: []*os.File{ordersEnd, held},
		SysProcAttr: namespaces(ownNetwork),
	}
	err := errors.Join(err1, err2, err3)
	if err == nil {
		_, _ = unix.FcntlInt(stdinEnd.Fd(), unix.F_SETPIPE_SZ, stdinBytes) // A small one is only slower.
		started := make(chan error)
		go p.run(started)
		err = <-started
	}
	if err != nil {
		closeAll(orders, stdin, stdout)
		return nil, err
	}
	return p, nil
}

func namespaces(ownNetwork bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: view.UID, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: view.GID, HostID: os.Getegid(), Size: 1}},
		// Asked for this way, Go also makes every mount private.
		Unshareflags: unix.CLONE_NEWNS,
		AmbientCaps:  []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP},
		Setsid:       true,
		Pdeathsig:    syscall.SIGKILL,
	}
	if ownNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return attr
}

func (p *Process) run(started chan<- error) {
	// The parent whose death kills the sandbox is this thread, not the plugin.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = child.Wait(p.cmd) // It ends by being killed; a failure is in its stderr.
		close(p.exited)
	}
}

// PID is the host's number for it.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Enter has the process carry the plan out, take on the limits as well as it can without
// a cgroup, and become the guest. A failure shows as the end of its output, and in
// [Process.Complaint].
func (p *Process) Enter(plan view.Plan, limits sdk.Limits) {
	defer p.orders.Close()
	_ = gob.NewEncoder(p.orders).Encode(orders{Plan: plan, Root: os.Geteuid() == 0, Loopback: p.ownNetwork, Limits: limits})
}

var _ io.ReadWriteCloser = (*Process)(nil)

func (p *Process) Read(b []byte) (int, error)  { return p.stdout.Read(b) }
func (p *Process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// Close returns when no process of the sandbox is left: the kernel lets the first
// be reaped only after all the others.
func (p *Process) Close() error {
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	closeAll(p.orders, p.stdin, p.stdout)
	<-p.exited
	return nil
}

// Complaint returns the end of what the process wrote to its standard error.
func (p *Process) Complaint() string { return p.stderr.String() }

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

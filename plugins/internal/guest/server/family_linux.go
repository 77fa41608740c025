package server

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// killLimit bounds the wait for a process that is stuck in the kernel.
const killLimit = 5 * time.Second

// family is the guest's descendants. As their subreaper it adopts every orphan,
// so each of them hangs from one of its own children.
//
// To tell whose an orphan is, a command is marked with a unique RLIMIT_LOCKS.
// Linux has not enforced that limit since 2.4, and it is inherited through fork,
// setsid and an emptied environment alike. This costs no process and no cgroup.
type family struct {
	// mu is held to fork, reap and signal, so that a child's pid is never reused
	// between being seen and being signalled.
	mu       sync.Mutex
	running  map[int]*child
	lastMark uint64
	ended    bool
}

// child is a command's main process.
type child struct {
	pid    int
	mark   uint64
	exited chan syscall.WaitStatus
}

func newFamily() *family {
	// The random start keeps the marks of a guest within a guest apart.
	f := &family{running: map[int]*child{}, lastMark: 1<<32 + rand.Uint64N(1<<52)}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			f.reap()
		}
	}()
	return f
}

func (f *family) spawn(program string, argv []string, attr *syscall.ProcAttr) (*child, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return nil, errors.New("the sandbox is closing")
	}
	f.lastMark++
	// Where this is refused, the session still identifies most orphans.
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: f.lastMark, Max: unix.RLIM_INFINITY})
	pid, err := syscall.ForkExec(program, argv, attr)
	if err != nil {
		return nil, err
	}
	c := &child{pid: pid, mark: f.lastMark, exited: make(chan syscall.WaitStatus, 1)}
	f.running[pid] = c
	return c, nil
}

func (f *family) reap() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if c := f.running[pid]; c != nil {
			delete(f.running, pid)
			c.exited <- status
		}
	}
}

func (c *child) owns(p process) bool { return p.session == c.pid || markOf(p.pid) == c.mark }

// signal sends each of a command's processes the signal once.
func (f *family) signal(c *child, signal syscall.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	signalAll(descendants(c.owns), signal)
}

// kill returns when a command and its descendants are gone.
func (f *family) kill(c *child) { f.killAll(c.owns) }

// end kills every descendant, and lets no more start.
func (f *family) end() {
	f.mu.Lock()
	f.ended = true
	f.mu.Unlock()
	f.killAll(func(process) bool { return true })
}

// killAll goes round again for what was forked meanwhile.
func (f *family) killAll(chosen func(process) bool) {
	deadline := time.Now().Add(killLimit)
	for pause := 100 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		f.mu.Lock()
		reached := signalAll(descendants(chosen), syscall.SIGKILL)
		f.mu.Unlock()
		if !reached {
			return
		}
		time.Sleep(pause)
	}
}

// signalAll goes by process group, which also reaches a child forked since the
// list was made. Every command has its own session, so no group spans two. It
// reports whether any process was within reach, as one run by sudo is not.
func signalAll(processes []process, signal syscall.Signal) (reached bool) {
	done := map[int]bool{0: true, 1: true, syscall.Getpgrp(): true}
	for _, p := range processes {
		if !done[p.group] {
			done[p.group] = true
			reached = syscall.Kill(-p.group, signal) == nil || reached
		}
	}
	return reached
}

package local

import (
	"syscall"
	"time"
)

// killLimit bounds the wait for a process that is stuck in the kernel.
const killLimit = 5 * time.Second

// session is a command and its descendants, by the command's pid. A daemon that
// has left both the session and its parent is beyond it.
type session int

// process is one that has not exited.
type process struct{ pid, parent, group, session int }

// groups returns the process groups of the session's members and their descendants.
func (s session) groups() map[int]bool {
	all := processes()
	members, groups := map[int]bool{}, map[int]bool{}
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			if !members[p.pid] && (p.session == int(s) || members[p.parent]) {
				members[p.pid], groups[p.group], grown = true, true, true
			}
		}
	}
	return groups
}

// signal goes by process group, which also reaches a child forked since the list
// was made. It reports whether any process was within reach, as one run by sudo is not.
func (s session) signal(signal syscall.Signal) (reached bool) {
	for group := range s.groups() {
		// To kill(2), -0 and -1 are our own group and everyone.
		if group > 1 && syscall.Kill(-group, signal) == nil {
			reached = true
		}
	}
	return reached
}

// kill returns when the session is gone.
func (s session) kill() {
	for deadline := time.Now().Add(killLimit); s.signal(syscall.SIGKILL) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

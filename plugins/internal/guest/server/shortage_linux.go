package server

import (
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

// cgroup is where engines show a container its own.
const cgroup = "/sys/fs/cgroup/"

// shortages counts the times that a sandbox has run out of something.
type shortages struct{ memory, processes uint64 }

// countShortages adds up cgroup v2, v1 and the guest's own watch, of which one at most knows.
func countShortages(w *watch) shortages {
	n := w.count()
	n.memory += field(readStart(cgroup+"memory.events"), "oom_kill") + field(readStart(cgroup+"memory/memory.oom_control"), "oom_kill")
	n.processes += field(readStart(cgroup+"pids.events"), "max") + field(readStart(cgroup+"pids/pids.events"), "max")
	return n
}

// since returns the flags of a Shortage frame.
func (n shortages) since(before shortages) (flags uint32) {
	if n.memory > before.memory {
		flags |= frame.OutOfMemory
	}
	if n.processes > before.processes {
		flags |= frame.OutOfProcesses
	}
	return flags
}

// field returns the number after a line's first word, or 0.
func field(text, name string) uint64 {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			n, _ := strconv.ParseUint(words[1], 10, 64)
			return n
		}
	}
	return 0
}

func cgroupLimitsProcesses() bool {
	limit := readStart(cgroup+"pids.max") + readStart(cgroup+"pids/pids.max")
	return limit != "" && limit != "max\n"
}

const spareThreads = 8

// reserveThreads starts all that the guest will need. Go ends a program that is refused
// a thread, as the guest would be while a command holds every process allowed.
func reserveThreads() {
	runtime.GOMAXPROCS(2)
	var locked sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

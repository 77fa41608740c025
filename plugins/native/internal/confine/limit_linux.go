package confine

import (
	"fmt"
	"math"
	"math/rand/v2"

	"golang.org/x/sys/unix"
)

// limitProcesses binds all but the host's root.
func limitProcesses(most int64) error {
	if most == 0 || !countsByNamespace() {
		return nil
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return err
	}
	limit.Max = min(limit.Cur, uint64(most))
	limit.Cur = limit.Max
	return unix.Setrlimit(unix.RLIMIT_NPROC, &limit)
}

// countsByNamespace is false before Linux 5.14, which counts all the user's processes.
func countsByNamespace() bool {
	var system unix.Utsname
	var major, minor int
	if unix.Uname(&system) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	}
	return major > 5 || major == 5 && minor >= 14
}

// limitProcessors chooses them at random, so that sandboxes do not all share the first.
func limitProcessors(cpus float64) error {
	if cpus == 0 {
		return nil
	}
	var allowed, chosen unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	const setSize = 1024
	for _, cpu := range rand.Perm(setSize) {
		if allowed.IsSet(cpu) && chosen.Count() < int(math.Ceil(cpus)) {
			chosen.Set(cpu)
		}
	}
	return unix.SchedSetaffinity(0, &chosen)
}

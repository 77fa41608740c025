package local

import "golang.org/x/sys/unix"

// zombie is SZOMB in sys/proc.h.
const zombie = 5

func processes() (all []process) {
	found, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // Without a list, the keepers still end their groups.
	for _, p := range found {
		pid := int(p.Proc.P_pid)
		if session, err := unix.Getsid(pid); err == nil && pid > 0 && p.Proc.P_stat != zombie {
			all = append(all, process{pid: pid, parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid), session: session})
		}
	}
	return all
}

package server

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type process struct{ pid, parent, group, session, threads int }

// descendants lists the guest's chosen children, and everything below them.
func descendants(chosen func(process) bool) []process {
	var info unix.Siginfo
	if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); errors.Is(err, unix.ECHILD) {
		return nil // The usual end of a command costs no walk of /proc.
	}
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc") // The guest does not start without it.
	for _, entry := range entries {
		if p, ok := readProcess(entry.Name()); ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	var found []process
	for _, p := range children[os.Getpid()] {
		if chosen(p) {
			found = append(found, p)
		}
	}
	for i := 0; i < len(found); i++ {
		pid := found[i].pid
		found = append(found, children[pid]...)
		delete(children, pid)
	}
	return found
}

func readProcess(name string) (p process, ok bool) {
	var err error
	if p.pid, err = strconv.Atoi(name); err != nil {
		return p, false
	}
	// "pid (name) state parent group session …", where the name can hold anything.
	stat := readProc(p.pid, "stat")
	fields := strings.SplitN(stat[strings.LastIndexByte(stat, ')')+1:], " ", 20)
	if len(fields) < 20 {
		return p, false
	}
	p.parent, _ = strconv.Atoi(fields[2])
	p.group, _ = strconv.Atoi(fields[3])
	p.session, _ = strconv.Atoi(fields[4])
	p.threads, _ = strconv.Atoi(fields[18])
	return p, true
}

// markOf reads /proc, since prlimit is refused for another user's process.
func markOf(pid int) uint64 {
	_, rest, _ := strings.Cut(readProc(pid, "limits"), "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	mark, _ := strconv.ParseUint(soft, 10, 64)
	return mark
}

// readProc returns the start of a file, or nothing if the process has gone.
func readProc(pid int, name string) string {
	return readStart("/proc/" + strconv.Itoa(pid) + "/" + name)
}

func readStart(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var buffer [2048]byte
	n, _ := unix.Read(fd, buffer[:])
	return string(buffer[:max(n, 0)])
}

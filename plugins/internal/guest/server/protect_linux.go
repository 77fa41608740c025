package server

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"

	"golang.org/x/sys/unix"
)

// harmful are the signals that end or stop a Go program; the runtime drops the rest.
// Asking for all would slow the start, since each takes a round trip between threads.
var harmful = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV,
	unix.SIGPIPE, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGSYS,
}

// protect keeps the guest from its commands, which run as the same user.
func protect() error {
	// This closes ptrace, and /proc/PID/fd and mem with it.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming undumpable: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopting orphans: %w", err)
	}
	// Caught and dropped rather than ignored, which commands would inherit.
	signal.Notify(make(chan os.Signal, 1), harmful...)

	// What the guest was handed, such as a lock, is not for its commands.
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return fmt.Errorf("the sandbox needs a /proc: %w", err)
	}
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return nil
}

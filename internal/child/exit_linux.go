package child

import (
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit waits in the runtime's poller. Where that fails, as before Linux 5.10, it
// returns early and leaves the waiting to exec.Cmd.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready != 0
		})
	}
}

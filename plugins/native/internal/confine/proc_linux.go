package confine

import (
	"os"

	"golang.org/x/sys/unix"
)

// mountProc shows the sandbox's own processes.
func (r *root) mountProc(hostRoot bool) error {
	attributes := inert | unix.MOUNT_ATTR_NOEXEC
	hidden := []string{"keys"}
	// The kernel's own files ask only for the host's uid 0, not for a capability.
	if hostRoot {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	if err := r.mountNew("/proc", "proc", attributes); err != nil {
		return err
	}
	if hostRoot {
		private, err := rootOnly(staging + "/proc")
		if err != nil {
			return err
		}
		hidden = append(append(hidden, private...), "tty/driver", "sys/net/ipv4/tcp_fastopen_key")
	}
	for _, name := range hidden {
		if err := r.cover("/proc/" + name); err != nil {
			return err
		}
	}
	return nil
}

// rootOnly names the entries that an ordinary user cannot read.
func rootOnly(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Probe finds out whether [Start] can work here. Its error has the cause and the cure.
func Probe() error {
	if err := unix.MountSetattr(-1, "", 0, &unix.MountAttr{}); errors.Is(err, unix.ENOSYS) {
		return errors.New("it needs Linux 5.12 or later; upgrade the kernel")
	}
	// The child makes the namespaces and a first mount. That it then finds no such
	// program is the sign of success, and spares starting one.
	_, err := syscall.ForkExec("/proc/self/none", nil, &syscall.ProcAttr{Sys: namespaces(false)})
	if errors.Is(err, unix.ENOENT) {
		err = nil
	}
	return diagnose(err, os.DirFS("/proc"))
}

// switches are the settings that forbid user namespaces.
var switches = []struct{ name, forbids, cure string }{
	{"user.max_user_namespaces", "0", "allow them with `sudo sysctl -w user.max_user_namespaces=15000`"},
	{"kernel.unprivileged_userns_clone", "0", "allow them with `sudo sysctl -w kernel.unprivileged_userns_clone=1`"},
	{"kernel.apparmor_restrict_unprivileged_userns", "1", "allow them to Sandcastle with an AppArmor profile: its .deb installs one, " +
		"and https://github.com/sandcastle-go/sandcastle/blob/main/docs/native.md#apparmor has one for any other installation"},
}

func diagnose(refusal error, proc fs.FS) error {
	if refusal == nil {
		return checkProcUncovered(proc)
	}
	for _, s := range switches {
		value, _ := fs.ReadFile(proc, "sys/"+strings.ReplaceAll(s.name, ".", "/")) // Not every kernel has it.
		if strings.TrimSpace(string(value)) == s.forbids {
			return fmt.Errorf("user namespaces are forbidden by %s=%s; %s", s.name, s.forbids, s.cure)
		}
	}
	if errors.Is(refusal, unix.ENOSPC) {
		return errors.New("too many namespaces are in use; raise the limits that `sysctl user` lists")
	}
	return fmt.Errorf("user namespaces are refused (%w), as they are in most containers; start the container with --privileged", refusal)
}

// checkProcUncovered fails where the kernel would refuse a new /proc, because it
// would reveal what a container has hidden in the old one.
func checkProcUncovered(proc fs.FS) error {
	table, err := fs.ReadFile(proc, "self/mounts")
	if err != nil {
		return fmt.Errorf("it needs /proc to be mounted: %w", err)
	}
	covered, whole := "", 0
	for line := range strings.Lines(string(table)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 3:
		case fields[1] == "/proc/sys/fs/binfmt_misc" || fields[1] == "/proc/fs/nfsd": // The kernel keeps these empty.
		case strings.HasPrefix(fields[1], "/proc/"):
			covered = fields[1]
		case fields[2] == "proc" && fields[1] != "/proc":
			whole++ // One uncovered /proc anywhere is enough.
		}
	}
	if covered != "" && whole == 0 {
		return fmt.Errorf("%s is masked, as it is in most containers; start the container with --security-opt systempaths=unconfined", covered)
	}
	return nil
}

package confine

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// forbidden calls change the view, or reach parts of the kernel that no
// namespace divides. Most also want a capability; this is the second lock.
var forbidden = []uint32{
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT,
	unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_QUOTACTL,
	unix.SYS_KEXEC_LOAD, unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
}

// opaque calls keep their arguments in memory, where a filter cannot look. Told
// that they do not exist, programs fall back on older ones.
var opaque = []uint32{unix.SYS_CLONE3, unix.SYS_OPENAT2, unix.SYS_IO_URING_SETUP}

// argument is one argument of a system call.
type argument struct{ call, index uint32 }

// modes are the arguments that set a file's mode.
var modes = append([]argument{
	{unix.SYS_FCHMOD, 1}, {unix.SYS_FCHMODAT, 2}, {unix.SYS_FCHMODAT2, 2}, {unix.SYS_OPENAT, 3}, {unix.SYS_MKNODAT, 2},
}, olderModes...)

// Offsets in struct seccomp_data, and the bit that marks a call of the x32 ABI.
const (
	offsetCall, offsetArch, offsetArguments = 0, 4, 16

	x32 = 0x40000000
)

func installFilter(hostRoot bool) error {
	// A set-id file in the worktree would lend the user's identity to anyone on the
	// host. Shared folders need set-gid, so only root's group is refused it.
	setID := uint32(unix.S_ISUID)
	if hostRoot {
		setID |= unix.S_ISGID
	}

	// Under another ABI the numbers mean other calls.
	f := filter{load(offsetArch), jump(unix.BPF_JEQ, auditArch, 1, 0), verdict(unix.SECCOMP_RET_KILL_PROCESS), load(offsetCall)}
	f = append(f, jump(unix.BPF_JGE, x32, 0, 1), refusal(unix.ENOSYS))
	for _, call := range forbidden {
		f = append(f, jump(unix.BPF_JEQ, call, 0, 1), refusal(unix.EPERM))
	}
	for _, call := range opaque {
		f = append(f, jump(unix.BPF_JEQ, call, 0, 1), refusal(unix.ENOSYS))
	}
	// In a user namespace of its own a process would have every capability again.
	f.refuseIf(argument{unix.SYS_CLONE, 0}, unix.BPF_JSET, unix.CLONE_NEWUSER)
	f.refuseIf(argument{unix.SYS_UNSHARE, 0}, unix.BPF_JSET, unix.CLONE_NEWUSER)
	// It reaches the hypervisor from any network namespace.
	f.refuseIf(argument{unix.SYS_SOCKET, 0}, unix.BPF_JEQ, unix.AF_VSOCK)
	for _, mode := range modes {
		f.refuseIf(mode, unix.BPF_JSET, setID)
	}
	f = append(f, verdict(unix.SECCOMP_RET_ALLOW))

	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

type filter []unix.SockFilter

// refuseIf settles a call by the low half of one argument.
func (f *filter) refuseIf(arg argument, test uint16, value uint32) {
	*f = append(*f,
		jump(unix.BPF_JEQ, arg.call, 0, 4),
		load(offsetArguments+8*arg.index), jump(test, value, 0, 1), refusal(unix.EPERM), verdict(unix.SECCOMP_RET_ALLOW))
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: skipIfTrue, Jf: skipIfFalse}
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func refusal(errno unix.Errno) unix.SockFilter {
	return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno))
}

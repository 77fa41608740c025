package cli

import (
	"os"
	"os/exec"
	"syscall"
)

// rerun prepares this command line to be run again, with a variable that tells it so.
func rerun(variable string) (*exec.Cmd, error) {
	program, err := os.Executable()
	child := exec.Command(program, os.Args[1:]...) //nolint:noctx // It is meant to outlive us.
	child.Env = append(os.Environ(), variable+"=1")
	return child, err
}

// isRerun reports whether this process is such a one. Its own children are not.
func isRerun(variable string) bool {
	defer os.Unsetenv(variable)
	return os.Getenv(variable) != ""
}

// takeFile returns a file that this process was given, and keeps it from its children.
func takeFile(descriptor int, name string) *os.File {
	syscall.CloseOnExec(descriptor)
	return os.NewFile(uintptr(descriptor), name)
}

// exitAs waits for a child, which has said all that there is to say.
func exitAs(child *exec.Cmd) error {
	err := child.Wait()
	if child.ProcessState != nil && child.ProcessState.Exited() {
		return exitError(child.ProcessState.ExitCode())
	}
	return err
}

// Package child waits for processes without holding up the rest of the program.
//
// exec.Cmd waits in a system call, and the runtime takes up to 20 ms to give that
// thread's processor to other goroutines. With as many children as cores, nothing
// reads their output meanwhile.
package child

import "os/exec"

// Run is cmd.Run.
func Run(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	return Wait(cmd)
}

// Wait is cmd.Wait, for a command that has started.
func Wait(cmd *exec.Cmd) error {
	awaitExit(cmd.Process.Pid)
	return cmd.Wait()
}

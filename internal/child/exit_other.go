//go:build !linux

package child

// awaitExit leaves the waiting to exec.Cmd.
func awaitExit(int) {}

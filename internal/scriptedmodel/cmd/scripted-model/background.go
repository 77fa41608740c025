//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// childMark tells the background process that its first extra file is the listener.
const childMark = "SCRIPTED_MODEL_CHILD"

func inBackground() bool { return os.Getenv(childMark) != "" }

func inheritedListener() (net.Listener, error) {
	return net.FileListener(os.NewFile(3, "listener"))
}

// handOver starts this program again to serve the listener. The socket already
// queues connections, so there is nothing to wait for. The child holds none of
// the caller's streams, whose reader would otherwise wait for it.
func handOver(listener *net.TCPListener) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	socket, err := listener.File()
	if err != nil {
		return err
	}
	child := exec.Command(self, os.Args[1:]...)
	child.Dir = "/"
	child.Env = []string{childMark + "=1"}
	child.ExtraFiles = []*os.File{socket}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "pid %d\n", child.Process.Pid)
	return nil
}

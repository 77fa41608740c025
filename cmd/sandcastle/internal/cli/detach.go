package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// detachingVariable tells a command that it is the one to go on in the background, and that
// descriptor 3 leads to the one that started it.
const detachingVariable = "SANDCASTLE_DETACHING"

// startDetached runs this command line again, and returns once that has left the terminal or
// ended. Until then it is in the foreground, where it can ask for trust or a passphrase.
func startDetached() error {
	child, err := rerun(detachingVariable)
	if err != nil {
		return err
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	child.Stdin, child.Stdout, child.Stderr, child.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{theirs}
	// The terminal sends Ctrl-C to both, and a second one would mean "at once".
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	if err := errors.Join(child.Start(), theirs.Close()); err != nil {
		return err
	}
	go func() {
		for received := range terminated {
			_ = child.Process.Signal(received) // It may have ended.
		}
	}()
	if n, _ := ours.Read(make([]byte, 1)); n > 0 {
		return nil
	}
	return exitAs(child)
}

// parent is the command that waits for this one to leave the terminal.
type parent struct{ pipe *os.File }

// takeParent returns nil unless startDetached has started this process.
func takeParent() *parent {
	if !isRerun(detachingVariable) {
		return nil
	}
	return &parent{takeFile(3, "the parent")}
}

// leave gives this process a session of its own, with errors going to a log, and lets the parent exit.
func (p *parent) leave(logPath string) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	if _, err := unix.Setsid(); err != nil {
		return err
	}
	for descriptor, file := range []*os.File{null, null, log} {
		if err := unix.Dup2(int(file.Fd()), descriptor); err != nil {
			return err
		}
	}
	_, _ = p.pipe.Write([]byte{1}) // It may have been killed, which changes nothing here.
	return p.pipe.Close()
}

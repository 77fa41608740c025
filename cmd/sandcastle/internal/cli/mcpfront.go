package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// behindVariable tells a command that standInFront has started it.
const behindVariable = "SANDCASTLE_BEHIND"

// standInFront runs this command line again in a session of its own, and is the process for the
// client to kill. Clients do that to a server, or to its whole group, within a second of leaving:
// too soon for a sandbox to be removed, let alone for a run to end.
func standInFront() error {
	child, err := rerun(behindVariable)
	if err != nil {
		return err
	}
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	ours, theirs := os.NewFile(uintptr(pair[0]), "the server"), os.NewFile(uintptr(pair[1]), "the front")
	defer ours.Close()
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The protocol is on no standard stream, so nothing else can print into it or read from it.
	child.Stdout, child.Stderr, child.ExtraFiles = os.Stderr, os.Stderr, []*os.File{theirs, os.Stdin, os.Stdout}
	if err := errors.Join(child.Start(), theirs.Close()); err != nil {
		return err
	}
	code := make([]byte, 1)
	if n, _ := ours.Read(code); n > 0 {
		return exitError(code[0])
	}
	return exitAs(child)
}

// front is the process that the client has started, and the client's streams.
type front struct{ line, in, out *os.File }

// takeFront returns nil unless standInFront has started this process.
func takeFront() *front {
	if !isRerun(behindVariable) {
		return nil
	}
	return &front{line: takeFile(3, "the front"), in: takeFile(4, "stdin"), out: takeFile(5, "stdout")}
}

// whileThere returns a context that ends with the front, however that does.
func (f *front) whileThere(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, f.line) // An error too means that it has gone.
	}()
	return ctx
}

// dismiss lets go of the streams, whose end a client may wait for, and has the front exit.
func (f *front) dismiss(code int) error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	err = errors.Join(unix.Dup2(int(null.Fd()), 1), unix.Dup2(int(null.Fd()), 2))
	_ = f.out.Close()                       // The session's end may have closed it.
	_, _ = f.line.Write([]byte{byte(code)}) // It may have been killed.
	return err
}

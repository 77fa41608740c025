// Package terminal lends the user's terminal to a command in a sandbox.
package terminal

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Terminal is where a person types and reads.
type Terminal struct{ in, out *os.File }

// Of returns the terminal that a file is, or if that is nil, the process's own.
func Of(file *os.File) Terminal {
	if file != nil {
		return Terminal{file, file}
	}
	// Standard output may be taken, for a result.
	if isTerminal(os.Stdin) && !isTerminal(os.Stdout) && isTerminal(os.Stderr) {
		return Terminal{os.Stdin, os.Stderr}
	}
	return Terminal{os.Stdin, os.Stdout}
}

// IsReal reports whether the input is a terminal, and not a pipe or a file.
func (t Terminal) IsReal() bool { return isTerminal(t.in) }

func isTerminal(file *os.File) bool { return term.IsTerminal(descriptor(file)) }

// descriptor is Fd without making the file blocking.
func descriptor(file *os.File) (fd int) {
	fd = -1
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(raw uintptr) { fd = int(raw) })
	}
	return fd
}

// Run runs a command with every key and every change of size passed to it. The
// terminal is restored when the command ends, and at once if ctx does.
func (t Terminal) Run(ctx context.Context, start *pb.ExecStart, exec wire.Handler) (*pb.ExecExit, error) {
	keys := &keyboard{file: t.in}
	defer keys.stop()
	if !t.IsReal() {
		return exec(ctx, start, wire.Stdio{Stdin: keys, Stdout: t.out, Stderr: os.Stderr})
	}
	fd := descriptor(t.in)
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	screen := &screen{out: t.out, undo: map[string]string{}}
	restore := sync.OnceValue(func() error {
		err := term.Restore(fd, before)
		screen.reset()
		return err
	})
	defer restore() //nolint:errcheck // This call is for a panic; the one below is checked.
	defer context.AfterFunc(ctx, func() { _ = restore() })()

	resizes, stop := t.watchSize()
	defer stop()
	start.Terminal = t.size()
	exit, err := exec(ctx, start, wire.Stdio{Stdin: keys, Stdout: screen, Resizes: resizes})
	if restoreErr := restore(); err == nil && !errors.Is(restoreErr, syscall.EIO) { // It has hung up.
		err = restoreErr
	}
	return exit, err
}

func (t Terminal) size() *pb.TerminalSize {
	columns, rows, err := term.GetSize(descriptor(t.in))
	if err != nil || columns <= 0 || rows <= 0 {
		columns, rows = 80, 24
	}
	return &pb.TerminalSize{Columns: uint32(columns), Rows: uint32(rows)}
}

func (t Terminal) watchSize() (<-chan *pb.TerminalSize, func()) {
	changes, sizes, done := make(chan os.Signal, 1), make(chan *pb.TerminalSize), make(chan struct{})
	signal.Notify(changes, syscall.SIGWINCH)
	go func() {
		for range changes {
			select {
			case sizes <- t.size():
			case <-done:
			}
		}
	}()
	return sizes, func() {
		signal.Stop(changes)
		close(changes)
		close(done)
	}
}

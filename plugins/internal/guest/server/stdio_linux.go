package server

import (
	"fmt"
	"io"
	"iter"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
)

const (
	// terminalBacklog is more than the kernel buffers for a terminal.
	terminalBacklog = 256 << 10
	// endOfInput is Ctrl-D, the nearest that a terminal has to being closed.
	endOfInput = "\x04"
)

// stdio is a command's three pipes, or its terminal.
type stdio struct {
	terminal bool
	input    *os.File
	outputs  []output
	child    []int // the command's ends
}

// output is the guest's end of something that a command writes to.
type output struct {
	kind frame.Type
	file *os.File
}

func openStdio(spec frame.Command) (*stdio, error) {
	s := &stdio{terminal: spec.Terminal}
	var err error
	if spec.Terminal {
		err = s.openTerminal(spec.Size)
	} else {
		err = s.openPipes()
	}
	if err != nil {
		s.closeOurs()
		s.closeTheirs()
		return nil, fmt.Errorf("opening its input and output: %w", err)
	}
	return s, nil
}

func (s *stdio) openPipes() error {
	for _, kind := range []frame.Type{frame.Stdin, frame.Stdout, frame.Stderr} {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		if kind == frame.Stdin {
			s.input = pollable(ends[1])
			s.child = append(s.child, ends[0])
		} else {
			s.outputs = append(s.outputs, output{kind, pollable(ends[0])})
			s.child = append(s.child, ends[1])
		}
	}
	return nil
}

func (s *stdio) openTerminal(size frame.Size) error {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return err
	}
	s.input = pollable(master)
	s.outputs = []output{{frame.Stdout, s.input}}
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err != nil {
		return err
	}
	slave, err := unix.Open(fmt.Sprintf("/dev/pts/%d", number), flags, 0)
	if err != nil {
		return err
	}
	s.child = []int{slave}
	s.resize(size)
	return nil
}

// pollable returns a file whose reads and writes a deadline can interrupt.
func pollable(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // It fails only for a bad descriptor.
	return os.NewFile(uintptr(fd), "stdio")
}

// control lends out a descriptor, if the file is still open.
func control(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func (s *stdio) theirs() []uintptr {
	fds := make([]uintptr, 3)
	for i := range fds {
		fds[i] = uintptr(s.child[i%len(s.child)])
	}
	return fds
}

func (s *stdio) closeTheirs() {
	for _, fd := range s.child {
		_ = unix.Close(fd)
	}
}

func (s *stdio) closeOurs() {
	_ = s.input.Close()
	for _, out := range s.outputs {
		_ = out.file.Close()
	}
}

func (s *stdio) resize(size frame.Size) {
	columns, rows := size.Split()
	control(s.input, func(fd int) {
		_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: columns, Row: rows}) // A pipe has no size.
	})
}

// feed passes input on until it ends or the command takes no more.
func (s *stdio) feed(frames iter.Seq[frame.Frame]) {
	for f := range frames {
		switch {
		case f.Type == frame.Stdin:
			if _, err := s.input.Write(f.Payload); err != nil {
				return
			}
		case s.terminal:
			_, _ = s.input.WriteString(endOfInput)
		default:
			_ = s.input.Close()
		}
	}
}

// interrupt tells feed and forward that the command has exited.
func (s *stdio) interrupt() {
	_ = s.input.SetWriteDeadline(time.Now())
	for _, out := range s.outputs {
		_ = out.file.SetReadDeadline(time.Now())
	}
}

// abandon discards what descendants still write, so that they neither block nor
// get SIGPIPE.
func (s *stdio) abandon() {
	if !s.terminal {
		_ = s.input.Close()
	}
	for _, out := range s.outputs {
		go func() {
			_ = out.file.SetReadDeadline(time.Time{})
			_, _ = io.Copy(io.Discard, out.file)
			_ = out.file.Close()
		}()
	}
}

var buffers = sync.Pool{New: func() any { return new([frame.MaxData]byte) }} //nolint:forbidigo // The type is sync.Pool's.

// forward emits output until its end or an interrupt, and then what is waiting.
func (o output) forward(emit func(frame.Type, []byte)) {
	buffer := buffers.Get().(*[frame.MaxData]byte)
	defer buffers.Put(buffer)
	for {
		n, err := o.file.Read(buffer[:])
		if err != nil {
			break
		}
		emit(o.kind, buffer[:n])
	}
	// All that the command wrote is in the kernel's buffer by now. Reading no more
	// than that holds keeps a talkative descendant from delaying the exit.
	control(o.file, func(fd int) {
		left, err := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0)
		if err != nil {
			left = terminalBacklog
		}
		for left > 0 {
			n, _ := unix.Read(fd, buffer[:])
			if n <= 0 {
				return
			}
			emit(o.kind, buffer[:n])
			left -= n
		}
	})
}

package local

import (
	"io"
	"math"
	"os"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// backlog is as much as the kernel buffers for a pipe or a terminal.
	backlog = 1 << 20
	// endOfInput is Ctrl-D, the nearest that a terminal has to being closed.
	endOfInput = "\x04"
)

// stdio is a command's three pipes, or its terminal.
type stdio struct {
	cmd     sdk.Command
	theirs  [3]*os.File
	input   *os.File
	outputs map[*os.File]io.Writer
	copying sync.WaitGroup
}

func complaints(cmd sdk.Command) io.Writer {
	if cmd.Terminal != nil {
		return cmd.Stdout
	}
	return cmd.Stderr
}

func openStdio(cmd sdk.Command) (*stdio, error) {
	if cmd.Terminal != nil {
		return openTerminal(cmd)
	}
	var readers, writers [3]*os.File
	for i := range readers {
		var err error
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			for made := range i {
				_, _ = readers[made].Close(), writers[made].Close()
			}
			return nil, err
		}
	}
	return &stdio{
		cmd: cmd, theirs: [3]*os.File{readers[0], writers[1], writers[2]},
		input: writers[0], outputs: map[*os.File]io.Writer{readers[1]: cmd.Stdout, readers[2]: cmd.Stderr},
	}, nil
}

func openTerminal(cmd sdk.Command) (*stdio, error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	// Only a file that is non-blocking from the start obeys deadlines.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = slave.Close()
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // It fails only for a bad descriptor.
	master := os.NewFile(uintptr(fd), "terminal")
	s := &stdio{cmd: cmd, theirs: [3]*os.File{slave, slave, slave}, input: master, outputs: map[*os.File]io.Writer{master: cmd.Stdout}}
	s.resize(cmd.Terminal)
	return s, nil
}

// control lends out a descriptor, if the file is still open.
func control(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func (s *stdio) resize(size *sdk.TerminalSize) {
	window := &unix.Winsize{Col: uint16(min(size.GetColumns(), math.MaxUint16)), Row: uint16(min(size.GetRows(), math.MaxUint16))}
	control(s.input, func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, window) }) // A pipe has no size.
}

// connect starts the copying, once the command has its ends.
func (s *stdio) connect() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
	go func() {
		_, _ = io.Copy(s.input, s.cmd.Stdin) // The command need not read it all.
		if s.cmd.Terminal != nil {
			_, _ = s.input.WriteString(endOfInput)
		} else {
			_ = s.input.Close()
		}
	}()
	for from, to := range s.outputs {
		s.copying.Go(func() { forward(to, from) })
	}
}

// forward copies output until its end or its deadline, and then what is waiting.
// Where nobody takes it any more it still reads, so that the command can end.
func forward(to io.Writer, from *os.File) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			break
		}
		_, _ = to.Write(buffer[:n])
	}
	// The bound keeps a talkative descendant from delaying the exit.
	control(from, func(fd int) {
		for left := backlog; left > 0; {
			n, _ := unix.Read(fd, buffer)
			if n <= 0 {
				return
			}
			_, _ = to.Write(buffer[:n])
			left -= n
		}
	})
}

// finish returns when all that the command wrote has been passed on. What its
// descendants still write is discarded, so that they neither block nor get SIGPIPE.
func (s *stdio) finish() {
	_ = s.input.SetWriteDeadline(time.Now())
	for file := range s.outputs {
		_ = file.SetReadDeadline(time.Now())
	}
	s.copying.Wait()
	if s.cmd.Terminal == nil {
		_ = s.input.Close()
	}
	for file := range s.outputs {
		go func() {
			_ = file.SetReadDeadline(time.Time{})
			_, _ = io.Copy(io.Discard, file)
			_ = file.Close()
		}()
	}
}

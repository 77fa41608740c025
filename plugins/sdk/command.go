package sdk

import (
	"context"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Executor runs commands in a sandbox.
type Executor interface {
	// Exec runs a command and returns when it has exited and its output has been
	// written, whether or not its input has ended or a descendant still holds its
	// output open. A code other than 0 is a result, not an error. When ctx ends,
	// Exec kills the command and its descendants before it returns.
	Exec(ctx context.Context, cmd Command) (Exit, error)
}

// Command is a program to run in a sandbox. A sandbox provider is never handed
// a nil stream or channel; a caller may leave any of them out.
type Command struct {
	// Argv is read by no shell. Its first element is sought in the sandbox's PATH.
	Argv []string
	// Env holds NAME=value, laid over the sandbox's own; later ones win.
	Env []string
	// Dir is absolute, or relative to the workspace.
	Dir string
	// Root runs the command as root instead of the agent's user.
	Root bool
	// KeepChildren lets descendants outlive the command, instead of being killed
	// when it exits.
	KeepChildren bool
	// Bulk says that Stdin and Stdout are files on their way in and out, which nobody
	// answers. A provider that moves files faster than streams may take all the input
	// before the command starts, and give the output after it has exited.
	Bulk bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals are for the command and all its descendants.
	Signals <-chan Signal

	// Terminal, if set, runs the command on a terminal of that size, and all its
	// output goes to Stdout. Resizes has the later sizes.
	Terminal *TerminalSize
	Resizes  <-chan *TerminalSize
}

// Exit is how a command ended.
type Exit struct {
	// Code is as a shell gives it: 126 for a program that cannot be run, 127 for
	// one that is missing, and 128 plus the number of a fatal signal.
	Code int
	// OutOfMemory says that, while it ran, a process of the sandbox was killed for want
	// of memory, and OutOfProcesses that the sandbox reached its limit on processes.
	// They are false where that cannot be known.
	OutOfMemory, OutOfProcesses bool
}

func (e Exit) toWire() *pb.ExecExit {
	return &pb.ExecExit{Code: int32(e.Code), OutOfMemory: e.OutOfMemory, OutOfProcesses: e.OutOfProcesses}
}

func exitFromWire(exit *pb.ExecExit) Exit {
	return Exit{Code: int(exit.GetCode()), OutOfMemory: exit.GetOutOfMemory(), OutOfProcesses: exit.GetOutOfProcesses()}
}

// TerminalSize is the size of a terminal, in characters. It has the fields Columns
// and Rows, each a uint32.
type TerminalSize = pb.TerminalSize

// Signal asks a command to stop. To kill one, cancel its context.
type Signal = pb.Signal

// The signals that a command can be sent.
const (
	SignalInterrupt = pb.Signal_SIGNAL_INTERRUPT
	SignalTerminate = pb.Signal_SIGNAL_TERMINATE
)

func (c Command) start() *pb.ExecStart {
	return &pb.ExecStart{
		Argv: wire.Bytes(c.Argv), Env: wire.Bytes(c.Env), Dir: []byte(c.Dir),
		Root: c.Root, KeepChildren: c.KeepChildren, Bulk: c.Bulk, Terminal: c.Terminal,
	}
}

func (c Command) stdio() wire.Stdio {
	return wire.Stdio{Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, Signals: c.Signals, Resizes: c.Resizes}
}

func commandFromWire(start *pb.ExecStart, stdio wire.Stdio) Command {
	return Command{
		Argv: wire.Strings(start.GetArgv()), Env: wire.Strings(start.GetEnv()), Dir: string(start.GetDir()),
		Root: start.GetRoot(), KeepChildren: start.GetKeepChildren(), Bulk: start.GetBulk(), Terminal: start.GetTerminal(),
		Stdin: stdio.Stdin, Stdout: stdio.Stdout, Stderr: stdio.Stderr, Signals: stdio.Signals, Resizes: stdio.Resizes,
	}
}

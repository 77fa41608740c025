package core

import (
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// nameShortages explains what would otherwise be a bare exit code of 137, or a failed fork.
func nameShortages(exit *pb.ExecExit, warn func(string)) {
	if exit.GetOutOfMemory() {
		warn("the sandbox ran out of memory, and a process in it was killed: raise its option memory")
	}
	if exit.GetOutOfProcesses() {
		warn("the sandbox reached its limit on processes and threads: raise its option pids")
	}
}

func exitOf(exit *pb.ExecExit) sdk.Exit {
	return sdk.Exit{Code: int(exit.GetCode()), OutOfMemory: exit.GetOutOfMemory(), OutOfProcesses: exit.GetOutOfProcesses()}
}

func execStartOf(cmd sdk.Command) *pb.ExecStart {
	return &pb.ExecStart{
		Argv: wire.Bytes(cmd.Argv), Env: wire.Bytes(cmd.Env), Dir: []byte(cmd.Dir),
		Root: cmd.Root, KeepChildren: cmd.KeepChildren, Bulk: cmd.Bulk, Terminal: cmd.Terminal,
	}
}

func stdioOf(cmd sdk.Command) wire.Stdio {
	return wire.Stdio{Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, Signals: cmd.Signals, Resizes: cmd.Resizes}
}

// shellScript is a command that has its arguments as "$1" and so on.
func shellScript(script string, args ...string) *pb.ExecStart {
	argv := []string{"sh", "-c", script}
	if len(args) > 0 {
		argv = append(append(argv, "sh"), args...)
	}
	return &pb.ExecStart{Argv: wire.Bytes(argv)}
}

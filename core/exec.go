package core

import (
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

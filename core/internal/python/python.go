// Package python installs packages and runs scripts that a model has written, each time
// in a new sandbox with hard limits. Nothing of either runs on the host.
package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// maxComplaint is how much of the end of a command's standard error is kept.
	maxComplaint = 16 << 10
	// errandTimeout is for the commands that are ours.
	errandTimeout = time.Minute
	killAfter     = 2 * time.Second
)

// ErrMissing is for a sandbox that has no Python to speak of.
var ErrMissing = errors.New("it has no working python3, of version 3.8 or later")

// Spec describes a sandbox.
type Spec struct {
	// Workspace is a folder of the host's.
	Workspace string
	Mounts    []*pb.Mount
	Limits    *pb.Limits
	// Installs is set if it is for pip, and must reach the index.
	Installs bool
}

// Sandbox is one that has been made.
type Sandbox struct {
	Workspace string
	Exec      func(context.Context, *pb.ExecStart, wire.Stdio) (*pb.ExecExit, error)
}

// Host is where a Python is sought.
type Host struct {
	// Within makes a sandbox, calls use, and destroys it.
	Within func(ctx context.Context, spec Spec, use func(Sandbox) error) error
	// Scratch is a folder for workspaces, on the file system of Cache, which has packages.
	Scratch, Cache string
	// Env has pip's variables, which only it gets, and the script's.
	Env environment.Vars
}

// Python is the one that a host's sandboxes have.
type Python struct {
	host Host
	// Version is such as 3.12.1.
	Version string `json:"version"`
	// Platform tells apart those that cannot share compiled packages.
	Platform string   `json:"platform"`
	Standard []string `json:"standard"`
}

const describe = `import json, platform, sys, sysconfig
assert sys.version_info >= (3, 8), sys.version
print(json.dumps({
    "version": platform.python_version(),
    "platform": " ".join([sysconfig.get_config_var("EXT_SUFFIX"), *platform.libc_ver()]),
    "standard": sorted(getattr(sys, "stdlib_module_names", [])),
}))`

// Find asks in a sandbox like a script's, so that it also proves that one can be made.
func Find(ctx context.Context, host Host) (*Python, error) {
	p := &Python{host: host}
	return p, host.inWorkspace(func(dir string) error {
		return host.Within(ctx, Spec{Workspace: dir, Limits: scriptLimits()}, func(s Sandbox) error {
			answer := tail.New(64 << 10)
			ended, err := s.run(ctx, errandTimeout, command(p.scriptEnv(), "-I", "-c", describe), answer)
			if err == nil && (ended.Failure != "" || json.Unmarshal([]byte(answer.String()), p) != nil) {
				err = fmt.Errorf("%w (%s)", ErrMissing, strings.TrimSpace(ended.Complaint))
			}
			return err
		})
	})
}

func (h Host) inWorkspace(use func(dir string) error) error {
	dir, err := os.MkdirTemp(h.Scratch, "workspace-")
	if err != nil {
		return err
	}
	defer files.RemoveAll(dir) //nolint:errcheck // What stays goes with the scratch folder.
	// An image's user may be another, and the folder above is private.
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	return use(dir)
}

func command(env environment.Vars, args ...string) *pb.ExecStart {
	return &pb.ExecStart{Argv: wire.Bytes(append([]string{"python3"}, args...)), Env: wire.Bytes(env.List())}
}

// Failure is why an installation or a script did not succeed.
type Failure string

// The failures, as users see them.
const (
	BadRequirement Failure = "requirement"
	NotInstalled   Failure = "install"
	Exited         Failure = "exit"
	TimedOut       Failure = "timeout"
	OutOfMemory    Failure = "memory"
	OutOfProcesses Failure = "processes"
)

// Ending is how a command ended.
type Ending struct {
	// Failure is empty for a success. Reason is the same in words.
	Failure Failure
	Reason  string
	// Complaint is the end of the standard error.
	Complaint string
}

// run first asks a command that takes too long to end, since only then does the provider
// say which limits it had reached.
func (s Sandbox) run(ctx context.Context, limit time.Duration, start *pb.ExecStart, stdout io.Writer) (Ending, error) {
	signals, complaint := make(chan pb.Signal, 2), tail.New(maxComplaint)
	timer := time.AfterFunc(limit, func() { signals <- pb.Signal_SIGNAL_TERMINATE })
	defer time.AfterFunc(limit+killAfter, func() { signals <- pb.Signal_SIGNAL_KILL }).Stop()
	ctx, cancel := context.WithTimeoutCause(ctx, limit+errandTimeout, errors.New("the sandbox did not end a command that it was told to kill"))
	defer cancel()
	exit, err := s.Exec(ctx, start, wire.Stdio{Stdout: stdout, Stderr: complaint, Signals: signals})
	overran := !timer.Stop()
	if err != nil {
		return Ending{}, err
	}
	ended := Ending{Complaint: complaint.String()}
	lastLine := ended.Complaint[strings.LastIndexByte(strings.TrimSpace(ended.Complaint), '\n')+1:]
	switch {
	case exit.GetCode() == 0 && !overran:
	case exit.GetOutOfProcesses():
		ended.Failure, ended.Reason = OutOfProcesses, "reached the limit on processes and threads"
	case exit.GetOutOfMemory() || isMemoryError(lastLine):
		ended.Failure, ended.Reason = OutOfMemory, "ran out of memory"
	case overran:
		ended.Failure, ended.Reason = TimedOut, fmt.Sprintf("timed out after %v", limit)
	default:
		ended.Failure, ended.Reason = Exited, fmt.Sprintf("exited with code %d", exit.GetCode())
	}
	return ended, nil
}

// isMemoryError knows the end of a traceback for memory that was refused outright, with no kill.
func isMemoryError(line string) bool {
	name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
	return strings.HasSuffix(name, "MemoryError")
}

package agenttest

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Replay is an executor whose every command prints Stdout and exits with Code.
type Replay struct {
	Stdout string
	Code   int
	// Ran is the latest command.
	Ran sdk.Command
}

// Exec implements [sdk.Executor].
func (r *Replay) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	r.Ran = cmd
	if _, err := io.WriteString(cmd.Stdout, r.Stdout); err != nil {
		return sdk.Exit{}, err
	}
	return sdk.Exit{Code: r.Code}, context.Cause(ctx)
}

// Local is an executor that confines nothing, for a test's own shell commands.
// A real agent belongs in a [Box].
type Local struct{ Dir string }

// Exec implements [sdk.Executor].
func (l Local) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	process := exec.CommandContext(ctx, cmd.Argv[0], cmd.Argv[1:]...)
	process.Dir = l.Dir
	process.Env = append([]string{"PATH=" + os.Getenv("PATH")}, cmd.Env...)
	process.Stdin, process.Stdout, process.Stderr = cmd.Stdin, cmd.Stdout, cmd.Stderr
	err := process.Run()
	if ctx.Err() != nil {
		return sdk.Exit{}, context.Cause(ctx)
	}
	if exited := new(exec.ExitError); errors.As(err, &exited) {
		return sdk.Exit{Code: exited.ExitCode()}, nil
	}
	return sdk.Exit{}, err
}

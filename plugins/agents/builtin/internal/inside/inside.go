// Package inside runs shell scripts in a sandbox, and trusts nothing that they say.
package inside

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const complaintBytes = 2 << 10

// ErrTooLong is returned, with the start of the output, for a script that was
// stopped because it printed more than its limit.
var ErrTooLong = errors.New("the output is too long")

// Script is a program for sh. Its arguments are never read as code.
type Script struct {
	Text  string
	Args  []string
	Stdin io.Reader
}

// Failure is a script's exit with a code other than 0.
type Failure struct {
	Code int
	// Said is the end of its standard error.
	Said string
}

func (f *Failure) Error() string {
	if f.Said == "" {
		return fmt.Sprintf("a command in the sandbox failed with exit code %d", f.Code)
	}
	return f.Said
}

// Stream runs the script in the workspace.
func (s Script) Stream(ctx context.Context, sandbox sdk.Executor, stdout io.Writer) error {
	stderr := tail.New(complaintBytes)
	command := sdk.Command{Argv: append([]string{"sh", "-c", s.Text, "sh"}, s.Args...), Stdin: s.Stdin, Stdout: stdout, Stderr: stderr}
	exit, err := sandbox.Exec(ctx, command)
	if err == nil && exit.Code != 0 {
		return &Failure{Code: exit.Code, Said: printable.String(stderr.String())}
	}
	return err
}

// Output runs the script, and returns at most limit bytes of what it prints.
func (s Script) Output(ctx context.Context, sandbox sdk.Executor, limit int) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	from, to := io.Pipe()
	defer to.Close()
	printed := make(chan []byte, 1)
	go func() {
		// Unlike a writer that refuses, this keeps the start of a write that passes the limit.
		out, _ := io.ReadAll(io.LimitReader(from, int64(limit)+1))
		if len(out) > limit {
			stop()
		}
		_, _ = io.Copy(io.Discard, from)
		printed <- out
	}()
	err := s.Stream(ctx, sandbox, to)
	_ = to.Close()
	out := <-printed
	if len(out) > limit {
		return out[:limit], ErrTooLong
	}
	return out, err
}

// ID returns the id that was given, or else the sandbox's own, if it has one.
func ID(sandbox sdk.Executor, given string) string {
	if named, ok := sandbox.(interface{ ID() string }); ok && given == "" {
		return named.ID()
	}
	return given
}

// Workspace returns the path that was given, or else the sandbox's own, if it has one.
func Workspace(sandbox sdk.Executor, given string) string {
	if placed, ok := sandbox.(interface{ Workspace() string }); ok && given == "" {
		return placed.Workspace()
	}
	return given
}

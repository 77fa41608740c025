// Package inside runs shell scripts in a sandbox, and trusts nothing that they say.
package inside

import (
	"bytes"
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
	out := &bounded{limit: limit, stop: stop}
	err := s.Stream(ctx, sandbox, out)
	if out.full {
		err = ErrTooLong
	}
	return out.kept.Bytes(), err
}

type bounded struct {
	kept  bytes.Buffer
	limit int
	full  bool
	stop  func()
}

func (b *bounded) Write(p []byte) (int, error) {
	room := b.limit - b.kept.Len()
	b.kept.Write(p[:min(len(p), room)])
	if len(p) > room {
		b.full = true
		b.stop()
	}
	return len(p), nil
}

// ID returns the id that was given, or else the sandbox's own, if it has one.
func ID(sandbox sdk.Executor, given string) string {
	if named, ok := sandbox.(interface{ ID() string }); ok && given == "" {
		return named.ID()
	}
	return given
}

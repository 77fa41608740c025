// Package inside runs shell scripts in a sandbox, and trusts nothing that they say.
package inside

import (
	"bytes"
	"cmp"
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

// Output runs the script in the workspace, and returns at most limit bytes of what it
// prints. If it fails, the error is what it said.
func (s Script) Output(ctx context.Context, sandbox sdk.Executor, limit int) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	out, said := &bounded{limit: limit, stop: stop}, tail.New(complaintBytes)
	exit, err := sandbox.Exec(ctx, sdk.Command{Argv: append([]string{"sh", "-c", s.Text, "sh"}, s.Args...), Stdin: s.Stdin, Stdout: out, Stderr: said})
	switch {
	case out.full:
		err = ErrTooLong
	case err == nil && exit.Code != 0:
		err = errors.New(cmp.Or(printable.String(said.String()), fmt.Sprintf("a command in the sandbox failed with exit code %d", exit.Code)))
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

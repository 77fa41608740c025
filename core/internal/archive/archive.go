// Package archive copies files into and out of a sandbox, through its own sh and tar.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxComplaint = 2 << 10
	maxNamed     = 100
	// maxTrailer is more than any tar pads its last block with.
	maxTrailer = 1 << 20
)

// Tally is what came of a copy.
type Tally struct {
	// Files counts all but folders, and Bytes their content.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// LeftOut counts what was not copied, and Reasons names the first hundred.
	LeftOut int      `json:"leftOut"`
	Reasons []string `json:"reasons,omitempty"`
}

func (t *Tally) leaveOut(name, why string) {
	if t.LeftOut++; t.LeftOut <= maxNamed {
		t.Reasons = append(t.Reasons, fmt.Sprintf("%q %s", name, why))
	}
}

// place decides as cp does: into a folder that exists, and otherwise under the name
// that is given. The name is "." for a source that stands for its content.
func place(from, to string, toIsFolder bool) (folder, name string) {
	if name = path.Base(from); name == ".." || name == "/" {
		name = "."
	}
	if toIsFolder || strings.HasSuffix(to, "/") {
		return to, name
	}
	return path.Dir(to), path.Base(to)
}

// In copies a file or folder of the host's to an absolute path in a sandbox.
func In(ctx context.Context, box sdk.Executor, from, to string) (tally Tally, err error) {
	source, err := filepath.EvalSymlinks(from)
	if err != nil {
		return tally, err
	}
	exit, err := box.Exec(ctx, sdk.Command{Argv: []string{"sh", "-c", `test -d "$1"`, "sh", to}})
	if err != nil {
		return tally, err
	}
	folder, name := place(from, to, exit.Code == 0)

	input, packed := io.Pipe()
	packing := make(chan error, 1)
	go func() {
		err := pack(packed, source, name, &tally)
		packed.CloseWithError(err)
		packing <- err
	}()
	err = run(ctx, box, sdk.Command{Stdin: input}, `mkdir -p "$1" && cd "$1" && exec tar -xof -`, folder)
	input.Close()
	if packErr := <-packing; !errors.Is(packErr, io.ErrClosedPipe) {
		err = cmp.Or(packErr, err)
	}
	return tally, err
}

// packScript follows a link only where that is the very thing asked for.
const packScript = `if [ -d "$1" ]; then cd "$1" && exec tar -cf - .
elif [ -f "$1" ]; then cd "$2" && exec tar -chf - "./$3"
else echo "there is no such file or folder" >&2; exit 1; fi`

// Out copies a file or folder at an absolute path in a sandbox to the host.
func Out(ctx context.Context, box sdk.Executor, from, to string) (Tally, error) {
	info, err := os.Stat(to)
	folder, name := place(from, to, err == nil && info.IsDir())

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	output, packed := io.Pipe()
	packing := make(chan error, 1)
	go func() {
		err := run(ctx, box, sdk.Command{Stdout: packed}, packScript, from, path.Dir(from), path.Base(from))
		packed.CloseWithError(err)
		packing <- err
	}()
	tally, err := unpack(output, folder, name, usualLimits)
	if err == nil {
		var trailer int64
		if trailer, err = io.Copy(io.Discard, io.LimitReader(output, maxTrailer)); trailer == maxTrailer {
			err = errors.New("the sandbox's tar goes on after its end")
		}
	}
	stop(err)
	output.Close()
	return tally, cmp.Or(err, <-packing)
}

func run(ctx context.Context, box sdk.Executor, cmd sdk.Command, script string, args ...string) error {
	complaint := tail.New(maxComplaint)
	cmd.Argv, cmd.Stderr, cmd.Bulk = append([]string{"sh", "-c", script, "sh"}, args...), complaint, true
	exit, err := box.Exec(ctx, cmd)
	if err == nil && exit.Code != 0 {
		err = errors.New(cmp.Or(printable.String(complaint.String()), fmt.Sprintf("the sandbox's tar exited with %d", exit.Code)))
	}
	return err
}

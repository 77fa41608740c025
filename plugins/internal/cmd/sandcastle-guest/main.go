// Command sandcastle-guest runs inside a sandbox, and serves the commands of a
// sandbox provider on its standard input and output. With the arguments `lines
// PATIENCE` it does so in lines of text, and with `watch BYTES PROCESSES` it also
// holds them to those limits.
//
// It must run in any image, so it is static even when built with cgo enabled.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/lines"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/server"
)

func main() {
	watched, args := server.CutWatched(os.Args[1:])
	in, out := stream(args)
	if err := server.Serve(in, out, watched); err != nil && !errors.Is(err, io.ErrClosedPipe) {
		fmt.Fprintln(os.Stderr, "sandcastle-guest:", err)
		os.Exit(1)
	}
}

func stream(args []string) (io.Reader, io.Writer) {
	if len(args) == 2 && args[0] == "lines" {
		if patience, err := time.ParseDuration(args[1]); err == nil && patience > 0 {
			link := lines.Over(os.Stdin, os.Stdout, patience)
			return link, link
		}
	}
	if len(args) > 0 {
		fmt.Fprintln(os.Stderr, "sandcastle-guest is not for running by hand: sandcastle starts it inside a sandbox. Try: sandcastle --help")
		os.Exit(2)
	}
	return os.Stdin, os.Stdout
}

// Command sandcastle-guest runs inside a sandbox, and serves the commands of a
// sandbox provider on its standard input and output.
//
// It must run in any image, so it is static even when built with cgo enabled.
package main

import (
	"fmt"
	"os"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/server"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "sandcastle-guest takes no arguments: sandcastle starts it inside a sandbox. Try: sandcastle --help")
		os.Exit(2)
	}
	if err := server.Serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "sandcastle-guest:", err)
		os.Exit(1)
	}
}

//go:build !linux

package server

import (
	"errors"
	"io"
)

// Serve fails, since the guest runs only inside Linux sandboxes.
func Serve(io.Reader, io.Writer, Watched) error {
	return errors.New("the guest runs only on Linux: build it with GOOS=linux")
}

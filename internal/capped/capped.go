// Package capped refuses a stream once it passes a limit.
package capped

import "io"

// Writer passes on at most Limit bytes. The write that would pass it fails whole
// with Err, as does each one after it.
type Writer struct {
	To    io.Writer
	Limit int64
	Err   error
	// Offered counts the refused bytes too.
	Offered int64
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.Offered += int64(len(p)); w.Offered > w.Limit {
		return 0, w.Err
	}
	return w.To.Write(p)
}

package door

import (
	"bytes"
	"context"
	"io"
)

// Writer gives up on a write to w, which may be nil, when ctx ends. A caller who is
// stuck on a pipe that nobody reads would otherwise never leave.
func Writer(ctx context.Context, w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return writerFunc(func(p []byte) (int, error) {
		written, data := make(chan error, 1), bytes.Clone(p)
		if ctx.Err() == nil {
			go func() { _, err := w.Write(data); written <- err }()
		}
		select {
		case err := <-written:
			return len(p), err
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

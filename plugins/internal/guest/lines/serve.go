package lines

import (
	"io"
	"time"
)

// Over returns the guest's end on its standard input and output. It closes when
// the host has been silent for patience, since no service tells that it has died.
func Over(in io.Reader, out io.Writer, patience time.Duration) *Link {
	l := New(Guest, patience)
	silence := time.AfterFunc(patience, func() { _ = l.Close() })
	go func() {
		defer l.Close()
		_ = l.Receive(in, func(bool) { silence.Reset(patience) }, func([]byte) {})
	}()
	go func() {
		defer l.Close()
		for {
			l.Wait()
			text, last := l.Take()
			if last {
				return // The host learns of it by the exit, when the commands are dead.
			}
			if _, err := out.Write(text); err != nil {
				return
			}
		}
	}()
	return l
}

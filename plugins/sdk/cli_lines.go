package sdk

import (
	"bytes"
	"fmt"
)

// maxLine bounds a line of a CLI's output. Decoding one takes over ten times its
// size, and one plugin serves many runs.
const maxLine = 4 << 20

// lineWriter hands a stream to a parser line by line.
type lineWriter struct {
	emit  func(Event)
	parse func(line []byte) error
	stop  func(cause error)

	partial  []byte // the line so far
	skipping bool   // the line so far is over maxLine
	stopped  bool
}

// Write never fails, so that the program can be read to its end while it is stopped.
func (w *lineWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && !w.stopped; {
		piece, after, ended := bytes.Cut(rest, []byte("\n"))
		w.add(piece)
		if ended {
			w.flush()
		}
		rest = after
	}
	return len(p), nil
}

func (w *lineWriter) add(piece []byte) {
	switch {
	case w.skipping:
	case len(w.partial)+len(piece) > maxLine:
		w.partial, w.skipping = nil, true
		w.emit(Notice{Text: fmt.Sprintf("skipped a line of the agent's output that is longer than %d MiB", maxLine>>20)})
	default:
		w.partial = append(w.partial, piece...)
	}
}

func (w *lineWriter) flush() {
	line := bytes.TrimSuffix(w.partial, []byte("\r"))
	w.partial, w.skipping = w.partial[:0], false
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	if err := w.parse(line); err != nil {
		w.stopped = true
		w.stop(err)
	}
}

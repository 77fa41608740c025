package sdk

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

// noticeBudget is how much of a CLI's standard error is passed on as it comes.
const noticeBudget = 1 << 20

// noticeWriter turns standard error into Notices, each holding all the whole
// lines that have arrived.
type noticeWriter struct {
	emit    func(Event)
	end     *tail.Buffer
	pending []byte
	total   int64
}

func newNoticeWriter(emit func(Event)) *noticeWriter {
	return &noticeWriter{emit: emit, end: tail.New(saidLimit)}
}

func (w *noticeWriter) Write(p []byte) (int, error) {
	_, _ = w.end.Write(p) // It never fails.
	room := noticeBudget - w.total
	w.total += int64(len(p))
	if room < 0 {
		return len(p), nil
	}
	for rest := p[:min(room, int64(len(p)))]; len(rest) > 0; {
		n := min(len(rest), wire.Chunk-len(w.pending))
		w.add(rest[:n])
		rest = rest[n:]
	}
	if w.total > noticeBudget {
		w.emit(Notice{Text: fmt.Sprintf("the agent's standard error has passed %d MiB; only its end will be shown", noticeBudget>>20)})
	}
	return len(p), nil
}

// add cuts between lines where it can, and else between words: the host masks a
// secret only if one Notice holds the whole of it.
func (w *noticeWriter) add(piece []byte) {
	before := len(w.pending)
	w.pending = append(w.pending, piece...)
	if i := bytes.LastIndexAny(piece, "\r\n"); i >= 0 {
		w.send(before + i + 1)
	} else if len(w.pending) == wire.Chunk {
		if i := bytes.LastIndexAny(w.pending, " \t"); i >= 0 {
			w.send(i + 1)
		} else {
			w.send(len(w.pending))
		}
	}
}

func (w *noticeWriter) send(n int) {
	if text := strings.Trim(string(w.pending[:n]), "\r\n"); strings.TrimSpace(text) != "" {
		w.emit(Notice{Text: text})
	}
	w.pending = append(w.pending[:0], w.pending[n:]...)
}

func (w *noticeWriter) flush() {
	if w.total > noticeBudget {
		w.emit(Notice{Text: w.end.String()})
		return
	}
	w.send(len(w.pending))
}

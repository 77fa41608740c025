package broker

import (
	"io"
	"net/http"

	"github.com/sandcastle-go/sandcastle/core/internal/redact"
)

// hidingWriter keeps a key out of the reply of a server that echoes it. It holds back
// only what may be the start of one, which the end of a streamed event never is.
type hidingWriter struct {
	http.ResponseWriter
	hider *redact.Redactor
	body  *redact.Stream
}

func (w *hidingWriter) WriteHeader(status int) {
	w.hideHeaders()
	w.ResponseWriter.WriteHeader(status)
}

func (w *hidingWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.ResponseWriter, w.body.Write(string(p)))
	return len(p), err
}

func (w *hidingWriter) FlushError() error {
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *hidingWriter) finish() {
	w.hideHeaders() // By now they have the trailers.
	if rest := w.body.Flush(); rest != "" {
		_, _ = io.WriteString(w.ResponseWriter, rest) // Nobody is left to tell.
	}
}

func (w *hidingWriter) hideHeaders() {
	for _, values := range w.Header() {
		for i, value := range values {
			values[i] = w.hider.String(value)
		}
	}
}

package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/core"
)

// stallTimeout is how long a client may take nothing of an answer.
const stallTimeout = 30 * time.Second

// statusError is an error that knows its HTTP status.
type statusError struct {
	error
	status int
}

func errorf(status int, format string, args ...any) *statusError { //nolint:forbidigo // As fmt has them.
	return &statusError{fmt.Errorf(format, args...), status}
}

func statusOf(err error) int {
	if known, ok := errors.AsType[*statusError](err); ok {
		return known.status
	}
	switch {
	case errors.As(err, new(clientrules.MalformedError)):
		return http.StatusBadRequest
	case errors.Is(err, core.ErrNoRun), errors.Is(err, core.ErrNoWork):
		return http.StatusNotFound
	case errors.As(err, new(*core.RefusedError)):
		return http.StatusUnprocessableEntity
	}
	return http.StatusInternalServerError
}

// failure is the body of every error.
type failure struct {
	Error string `json:"error"`
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	if status == http.StatusInternalServerError && r.Context().Err() == nil {
		s.Notify(r.Pattern + ": " + err.Error())
	}
	if w.Header().Get("Content-Type") != "" {
		panic(http.ErrAbortHandler) // Only a broken connection can still say that the answer is not whole.
	}
	writeError(w, status, err)
}

func writeError(w http.ResponseWriter, status int, err error) {
	_ = writeJSON(w, status, failure{err.Error()}) // A string can be encoded.
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) error {
	body, err := json.Marshal(value)
	if err == nil {
		write(w, status, "application/json", append(body, '\n'))
	}
	return err
}

func write(w http.ResponseWriter, status int, mediaType string, body []byte) {
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="sandcastle"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	w.WriteHeader(status)
	_, _ = impatient{w}.Write(body) // A client that has gone cannot be told.
}

// impatient sends at once, and gives up on a client that stalls.
type impatient struct{ http.ResponseWriter }

func (w impatient) Write(data []byte) (written int, err error) {
	control := http.NewResponseController(w.ResponseWriter)
	// Under HTTP/2 a deadline also ends a stream that has nothing to send.
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	for part := range slices.Chunk(data, 64<<10) {
		_ = control.SetWriteDeadline(time.Now().Add(stallTimeout)) // The write fails too.
		n, err := w.ResponseWriter.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, control.Flush()
}

// answerWith takes what a call returns.
func answerWith[T any](value T, err error) func(http.ResponseWriter) error {
	return func(w http.ResponseWriter) error {
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, value)
	}
}

package server

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	// gathering is how long an event waits for others to share its write.
	gathering = 10 * time.Millisecond
	// heartbeat keeps a proxy from closing a quiet stream.
	heartbeat = 15 * time.Second
)

// stream is an answer of server-sent events. It is safe for concurrent use.
type stream struct {
	mu     sync.Mutex
	out    *bufio.Writer
	timer  *time.Timer
	closed bool
}

func openStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	s := &stream{out: bufio.NewWriterSize(impatient{w}, 32<<10)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(gathering, s.flush)
	return s
}

// send leaves out a name or an id that is empty. After one error, each call has one.
func send[T any](s *stream, name, id string, value T) error {
	data, err := json.Marshal(value) // It has no line end, whatever the value's texts have.
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out.Buffered() == 0 {
		s.timer.Reset(gathering)
	}
	if name != "" {
		fmt.Fprintf(s.out, "event: %s\n", name)
	}
	if id != "" {
		fmt.Fprintf(s.out, "id: %s\n", id)
	}
	_, err = fmt.Fprintf(s.out, "data: %s\n\n", data)
	return err
}

func (s *stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if s.out.Buffered() == 0 {
		fmt.Fprint(s.out, ":\n\n")
	}
	_ = s.out.Flush() // A failed write ends the request's context.
	s.timer.Reset(heartbeat)
}

// close tells the client of err, unless that is nil.
func (s *stream) close(err error) {
	if err != nil {
		_ = send(s, "error", "", failure{err.Error()}) // The client may be what failed.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.timer.Stop()
	_ = s.out.Flush()
}

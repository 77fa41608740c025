package provider

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

// envd speaks the Connect protocol. In a stream, each message is a frame: a byte
// of flags, four of length, and JSON.
const (
	frameHead = 5
	flagLast  = 2
	// maxFrame is far above the 32 KiB that envd reads at once.
	maxFrame = 16 << 20
	notFound = "not_found"
)

// passingCodes are those of failures that are not the request's fault.
var passingCodes = []string{"unavailable", "unknown", "internal", "aborted", "canceled", "deadline_exceeded", "resource_exhausted"}

// rpc sets no Connect-Timeout-Ms, at whose end envd would kill the process.
func rpc(method, contentType string, body []byte) cloud.Request {
	return cloud.Request{
		Method: http.MethodPost, Path: "/process.Process/" + method, Body: body,
		Header: http.Header{"Content-Type": {contentType}, "Connect-Protocol-Version": {"1"}},
	}
}

func streamRequest[T any](method string, message T) cloud.Request {
	text := cloud.JSON(message)
	return rpc(method, "application/connect+json", append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(text))), text...))
}

// event has one of its fields set, or none if it is a sign of life.
type event struct {
	Start struct{ PID uint32 }
	Data  struct{ Stdout, Stderr []byte }
	End   *struct{ Error string }
}

// streamError is a refusal in a stream's last frame, under the status 200.
type streamError struct{ Code, Message string }

func (e *streamError) Error() string {
	return fmt.Sprintf("E2B answered %.100s: %.1000s", e.Code, e.Message)
}

// stream is the events of one process.
type stream struct {
	pid    uint32
	body   io.ReadCloser
	cancel context.CancelCauseFunc
}

// openStream returns after the first event, which names the process. From then on
// the stream outlives ctx.
func openStream(ctx context.Context, envd *cloud.API, request cloud.Request) (*stream, error) {
	life, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	body, err := envd.Stream(life, request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	s := &stream{body: body, cancel: cancel}
	first, err := s.next()
	if s.pid = first.Start.PID; s.pid != 0 {
		return s, nil
	}
	s.close()
	switch refusal, refused := errors.AsType[*streamError](err); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case refused && !slices.Contains(passingCodes, refusal.Code):
		return nil, err
	case err == nil:
		err = errors.New("its stream names no process")
	}
	return nil, envd.Broken(err)
}

func (s *stream) next() (event, error) {
	var head [frameHead]byte
	if _, err := io.ReadFull(s.body, head[:]); err != nil {
		return event{}, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrame {
		return event{}, fmt.Errorf("its stream has a frame of over %d MiB, or is no Connect stream", maxFrame>>20)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(s.body, text); err != nil {
		return event{}, err
	}
	var message struct {
		Event event
		Error *streamError
	}
	switch err := json.Unmarshal(text, &message); {
	case err != nil:
		return event{}, err
	case message.Error != nil:
		return event{}, message.Error
	case head[0]&flagLast != 0:
		return event{}, io.EOF
	}
	return message.Event, nil
}

// close leaves the process running.
func (s *stream) close() {
	s.cancel(nil)
	_ = s.body.Close()
}

// Package bridge is the protocol by which a client drives a server's sandboxes: its
// messages, the transport under them, and a client. docs/bridge.md describes it.
package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Version is that of the protocol. Within one, methods, fields and events are only added.
const Version = 1

// MaxMessage fits the largest file in base64.
const MaxMessage = 24 << 20

// Request is a client's message. Without an ID it is answered only if it fails.
type Request struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
}

// Response answers a request.
type Response struct {
	ID     json.RawMessage `json:"id"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
}

// Encode returns the response as a message.
func (r Response) Encode() ([]byte, error) { return json.Marshal(r) }

// Event is what a server says unasked. Its kind decides which other fields it has.
type Event struct {
	Kind      EventKind `json:"event"`
	SandboxID string    `json:"sandboxId"`
	Timestamp time.Time `json:"timestamp"`

	RunID    string `json:"runId,omitempty"`
	TunnelID string `json:"tunnelId,omitempty"`
	Stream   string `json:"stream,omitempty"`
	Data     Data   `json:"data,omitzero"`
	// Credit is what the event has taken of its stream's window.
	Credit int  `json:"credit,omitempty"`
	End    bool `json:"end,omitempty"`

	ExitCode       *int   `json:"exitCode,omitempty"`
	Cancelled      bool   `json:"cancelled,omitempty"`
	OutOfMemory    bool   `json:"outOfMemory,omitempty"`
	OutOfProcesses bool   `json:"outOfProcesses,omitempty"`
	Error          *Error `json:"error,omitempty"`

	Path      string `json:"path,omitempty"`
	Change    string `json:"change,omitempty"`
	Size      *int64 `json:"size,omitempty"`
	MediaType string `json:"mediaType,omitempty"`

	Port uint16 `json:"port,omitempty"`
	URL  string `json:"url,omitempty"`
	Text string `json:"text,omitempty"`
}

// EventKind is what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	EventOutput   EventKind = "output"
	EventExit     EventKind = "exit"
	EventFile     EventKind = "file"
	EventArtifact EventKind = "artifact"
	EventPort     EventKind = "port"
	EventTunnel   EventKind = "tunnel"
	EventNotice   EventKind = "notice"
)

// The values of [Event.Stream].
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

// Error is why a request, a run or a tunnel failed.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Code is what a program can tell of an [Error].
type Code string

// The codes.
const (
	CodeInvalid       Code = "invalid"
	CodeUnknownMethod Code = "unknown-method"
	CodeNotFound      Code = "not-found"
	CodeConflict      Code = "conflict"
	CodeGone          Code = "gone"
	CodeLimit         Code = "limit"
	CodeUnavailable   Code = "unavailable"
	CodeFailed        Code = "failed"
)

// Errorf returns an [Error].
//
//nolint:forbidigo // It is a printf.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf is empty for an error that did not come over the bridge.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

package cloud

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxErrorBody = 64 << 10
	maxErrorText = 1000
)

// Error is a request that failed. It is never an [sdk.FailureGone]: only looking
// the sandbox up can tell that.
type Error struct {
	// Status is 0 if there was no answer.
	Status int
	// Code is the service's own word for the cause, if it has one.
	Code string

	failure  *sdk.Failure
	doubtful bool // the service may have acted on the request
}

func (e *Error) Error() string { return e.failure.Message }
func (e *Error) Unwrap() error { return e.failure }

// Answered returns the status and code with which a service refused, if it did.
func Answered(err error) (status int, code string) {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status, e.Code
	}
	return 0, ""
}

// Refused reports whether a service answered with one of these statuses.
func Refused(err error, with ...int) bool {
	status, _ := Answered(err)
	return slices.Contains(with, status)
}

func (a *API) failure(class sdk.FailureClass, message string) *Error {
	return &Error{failure: &sdk.Failure{Class: class, Message: a.strike(message)}}
}

func (a *API) strike(text string) string {
	for _, secret := range a.Secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}

// Broken is the error for a connection that failed after it was made.
func (a *API) Broken(cause error) error {
	e := a.failure(sdk.FailureTransient, fmt.Sprintf("the connection to %s failed: %v", a.Title, cause))
	e.doubtful = true
	return e
}

// Refusal is the error for an answer that is not a success.
func (a *API) Refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	code, text := readError(body)
	status := response.StatusCode
	message := fmt.Sprintf("%s answered %d: %s", a.Title, status, wire.Clip(a.strike(cmp.Or(text, http.StatusText(status))), maxErrorText))
	var e *Error
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		e = a.failure(sdk.FailureLogin, message+"; "+a.LoginCure)
	case status == http.StatusTooManyRequests:
		e = a.failure(sdk.FailureRateLimit, message+"; wait, run fewer sandboxes at once, or raise the plan's limits")
	case status == http.StatusRequestTimeout, status >= 500 && status != http.StatusNotImplemented && status != http.StatusInsufficientStorage:
		e = a.failure(sdk.FailureTransient, message+"; try again later")
		e.doubtful = true
	default:
		e = a.failure(sdk.FailureOther, message)
	}
	e.Status, e.Code, e.failure.RetryAt = status, code, a.retryAt(response.Header)
	return e
}

// readError knows {code, message}, bare or under "error", and otherwise gives the body.
func readError(body []byte) (code, message string) {
	var fields struct{ Code, Message, Error json.RawMessage }
	_ = json.Unmarshal(body, &fields)
	if fields.Message == nil && strings.HasPrefix(string(fields.Error), "{") {
		return readError(fields.Error)
	}
	_ = json.Unmarshal(fields.Code, &code) // A number says no more than the status.
	if json.Unmarshal(fields.Message, &message) != nil {
		message = string(body)
	}
	return code, strings.Join(strings.Fields(message), " ")
}

// retryAt reads Retry-After, whose name Daytona gives a suffix.
func (a *API) retryAt(header http.Header) (latest time.Time) {
	for name := range header {
		if !strings.HasPrefix(name, "Retry-After") {
			continue
		}
		at, _ := http.ParseTime(header.Get(name))
		at = a.HostTime(at)
		if seconds, err := strconv.ParseFloat(header.Get(name), 64); err == nil && seconds >= 0 && seconds < 1e9 {
			at = time.Now().Add(time.Duration(seconds * float64(time.Second)))
		}
		if at.After(latest) {
			latest = at
		}
	}
	return latest
}

package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/sandcastle-go/sandcastle/core/internal/redact"
)

// conclude sets the result's status by how the run ended, and returns the error
// for the caller.
func (r *Result) conclude(ctx context.Context, err error, secrets *redact.Redactor) error {
	if err == nil {
		r.Status = cmp.Or(r.Status, StatusCompleted)
		return nil
	}
	final := &finalError{text: secrets.String(err.Error()), causes: []error{err}}
	switch cause := context.Cause(ctx); {
	case r.Status == StatusInterrupted:
	case cause != nil && (errors.Is(err, cause) || errors.Is(err, ctx.Err())):
		r.Status = StatusCancelled
		final.causes = append(final.causes, cause, ctx.Err())
	default:
		r.Status = StatusFailed
	}
	r.Error = final.text
	return final
}

// finalError is an error whose text has been cleared of secrets.
type finalError struct {
	text   string
	causes []error
}

func (e *finalError) Error() string   { return e.text }
func (e *finalError) Unwrap() []error { return e.causes }

// unstarted returns the result of a request that never became a run.
func (r *request) unstarted(ctx context.Context, err error) (*Result, error) {
	result := newResult("")
	result.Warnings = r.warnings
	return result, result.conclude(ctx, err, nil)
}

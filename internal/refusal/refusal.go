// Package refusal marks the errors that turn a request down before anything is
// made.
package refusal

import "fmt"

// Error is a refusal.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf is fmt.Errorf for a refusal.
//
//nolint:forbidigo // It is a printf.
func Errorf(format string, args ...any) error {
	return &Error{fmt.Errorf(format, args...)}
}

// Of makes a refusal of err, unless it is nil.
func Of(err error) error {
	if err == nil {
		return nil
	}
	return &Error{err}
}

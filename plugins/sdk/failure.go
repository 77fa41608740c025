package sdk

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/status"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// FailureClass decides what the host does about a [Failure].
type FailureClass = pb.FailureClass

const (
	// FailureOther fails the run. It is the class of any plain error.
	FailureOther = pb.FailureClass_FAILURE_CLASS_UNSPECIFIED
	// FailureLogin is a missing or rejected key or login. It is never retried.
	FailureLogin = pb.FailureClass_FAILURE_CLASS_LOGIN
	// FailureRateLimit is retried, not before [Failure.RetryAt].
	FailureRateLimit = pb.FailureClass_FAILURE_CLASS_RATE_LIMIT
	// FailureTransient is retried with back-off.
	FailureTransient = pb.FailureClass_FAILURE_CLASS_TRANSIENT
	// FailureInvalid refuses the run: what the user asked for is wrong.
	FailureInvalid = pb.FailureClass_FAILURE_CLASS_INVALID
	// FailureUnavailable means that the provider cannot work on this machine.
	FailureUnavailable = pb.FailureClass_FAILURE_CLASS_UNAVAILABLE
	// FailureGone means that the sandbox no longer exists.
	FailureGone = pb.FailureClass_FAILURE_CLASS_GONE
)

// Failure is an error with a class. It keeps the class when wrapped.
type Failure struct {
	Class FailureClass
	// Message gives a person the cause and the cure.
	Message string
	// RetryAt is when trying again can succeed, or zero if that is not known.
	RetryAt time.Time
}

// Failf returns a Failure of the given class.
//
//nolint:forbidigo // It is a printf.
func Failf(class FailureClass, format string, args ...any) *Failure {
	return &Failure{Class: class, Message: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return f.Message }

// ClassOf returns the class of the Failure in an error, or else [FailureOther].
func ClassOf(err error) FailureClass {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Class
	}
	return FailureOther
}

// GRPCStatus carries the failure across the protocol.
func (f *Failure) GRPCStatus() *status.Status {
	failure := &pb.Failure{Class: f.Class, Message: clip(f.Message), RetryAt: timestamp(f.RetryAt)}
	return (&wire.Error{Failure: failure}).GRPCStatus()
}

// toHost prepares a provider's error for the wire.
func toHost(err error) error {
	if err == nil {
		return nil
	}
	return &wire.Error{Failure: wire.FailureOf(err)}
}

// fromHost gives a provider the Failure that an error carries, if any.
func fromHost(err error) error {
	carried := wire.Carried(err)
	if carried == nil {
		return err
	}
	failure := &Failure{Class: carried.GetClass(), Message: carried.GetMessage()}
	if at := carried.GetRetryAt(); at != nil {
		failure.RetryAt = at.AsTime()
	}
	return failure
}

package wire

import (
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Error is a Failure as a Go error. gRPC sends it as a status with details.
type Error struct{ Failure *pb.Failure }

func (e *Error) Error() string { return e.Failure.GetMessage() }

// GRPCStatus is how gRPC learns the status of an error.
func (e *Error) GRPCStatus() *status.Status {
	plain := status.New(codes.Unknown, Clip(e.Error(), 200))
	if detailed, err := plain.WithDetails(e.Failure); err == nil {
		return detailed
	}
	return plain
}

// A status travels in HTTP/2 headers, where some gRPC libraries allow little.
const maxFailureMessage = 4 << 10

// FailureOf describes any error as a Failure, keeping the class of one that it
// wraps and the words that were put around it.
func FailureOf(err error) *pb.Failure {
	failure := &pb.Failure{}
	if inner := Carried(err); inner != nil {
		failure = proto.CloneOf(inner)
	}
	failure.Message = Clip(err.Error(), maxFailureMessage)
	return failure
}

// Carried returns the Failure that err carries, or nil.
func Carried(err error) *pb.Failure {
	var carrier interface{ GRPCStatus() *status.Status }
	if !errors.As(err, &carrier) {
		return nil
	}
	for _, detail := range carrier.GRPCStatus().Details() {
		if failure, ok := detail.(*pb.Failure); ok {
			return failure
		}
	}
	return nil
}

// Clip makes text fit a string field: valid UTF-8 of at most limit bytes. It
// cuts from the middle, since a cause tends to be at one end or the other.
func Clip(text string, limit int) string {
	const gap = " […] "
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	half := (limit - len(gap)) / 2
	return strings.ToValidUTF8(text[:half], "") + gap + strings.ToValidUTF8(text[len(text)-half:], "")
}

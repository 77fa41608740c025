package cloud

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	attempts   = 6
	firstPause = 200 * time.Millisecond
	maxPause   = 3 * time.Second
	// maxRetryAfter is the longest wait that is sat out, and not passed on to the host.
	maxRetryAfter = time.Minute
	// queueLimit is how long a request takes its turn at a rate limit, however many
	// tries that is: a plan may allow one create a second.
	queueLimit = 2 * time.Minute
)

// passing returns the error of a request that may succeed later, or else nil.
func passing(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok && (e.failure.Class == sdk.FailureTransient || e.failure.Class == sdk.FailureRateLimit) {
		return e
	}
	return nil
}

func doubtful(e *Error) bool { return e != nil && e.doubtful }

// Afresh is for steps that can be taken again from the start, though the last alone is
// not Repeatable. It tries again when the service may have acted on that one.
func Afresh(ctx context.Context, try func() error) error { return retry(ctx, doubtful, try) }

// retry tries again after each passing failure that again agrees to.
func retry(ctx context.Context, again func(*Error) bool, try func() error) error {
	var pauses backoff
	for began, failures := time.Now(), 0; ; {
		err := try()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		e := passing(err)
		if e == nil || !again(e) || !canSitOut(ctx, e) {
			return err
		}
		if e.Status != http.StatusTooManyRequests {
			failures++
		} else if time.Since(began) > queueLimit {
			return err
		}
		if failures == attempts {
			return err
		}
		if cause := pauses.wait(ctx, err); errors.Is(cause, context.DeadlineExceeded) {
			return err // It says more, and when to come back.
		} else if cause != nil {
			return cause
		}
	}
}

// canSitOut reports whether the wait after e is short, and ends before ctx does: at a
// deadline that is the host's, nobody would hear of e.
func canSitOut(ctx context.Context, e *Error) bool {
	wait := max(time.Until(e.failure.RetryAt), 0)
	deadline, limited := ctx.Deadline()
	return wait <= maxRetryAfter && (!limited || wait+maxPause < time.Until(deadline))
}

// backoff is a series of pauses that grow. They vary, so that many runs spread out.
type backoff struct{ last time.Duration }

// wait lasts at least as long as the service asked in after, which may be nil.
func (b *backoff) wait(ctx context.Context, after error) error {
	b.last = min(max(2*b.last, firstPause), maxPause)
	pause := b.last/2 + rand.N(b.last/2)
	if e := passing(after); e != nil {
		pause += max(time.Until(e.failure.RetryAt), 0)
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

package cloud

import (
	"context"
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// defaultLifetime is how long a sandbox outlives its last connection, so that a
	// later host can fetch the work.
	defaultLifetime = 15 * time.Minute
	// maxLifetime is beyond any plan, and keeps sums of times from overflowing.
	maxLifetime = 10 * 365 * 24 * time.Hour
	// renewalLimit keeps a renewal that hangs from taking the turns of the next.
	renewalLimit = 40 * time.Second
)

func renewalOf(lifetime time.Duration) time.Duration { return min(lifetime/2, 2*time.Minute) }

// leaseOf is what to ask for, so that the whole lifetime is left at any moment.
func leaseOf(lifetime time.Duration) time.Duration { return lifetime + renewalOf(lifetime) }

// extend reads the end before each try, since one service adds to it and the
// others would shorten it. A sandbox that runs with no end is given one.
func (a account) extend(ctx context.Context, ref sdk.SandboxRef, lifetime time.Duration) (end time.Time, err error) {
	lifetime = min(lifetime, maxLifetime)
	wanted, asked := time.Now().Add(lifetime), false
	err = retry(ctx, func(e *Error) bool { return asked && e.doubtful }, func() error {
		box, err := a.findLive(ctx, ref)
		if asked = err == nil; !asked {
			return err
		}
		r := box.Record()
		if end = r.EndsAt; end.IsZero() && r.Phase != Running || !end.Before(wanted) {
			return nil
		}
		if end, err = box.Extend(ctx, lifetime); err != nil {
			return fmt.Errorf("extending the sandbox %s: %w", ref.ID, err)
		}
		return nil
	})
	return end, err
}

// keep renews a lease until ctx ends. What fails is tried at the next renewal.
func (a account) keep(ctx context.Context, ref sdk.SandboxRef, lifetime time.Duration) {
	renewals := time.NewTicker(renewalOf(lifetime))
	defer renewals.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-renewals.C:
		}
		renewal, cancel := context.WithTimeout(ctx, renewalLimit)
		_, err := a.extend(renewal, ref, leaseOf(lifetime))
		if cancel(); isGone(err) {
			return
		}
	}
}

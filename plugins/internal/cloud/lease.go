package cloud

import (
	"context"
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// defaultLifetime is how long a sandbox outlives its last connection, so that a
// later host can fetch the work.
const defaultLifetime = 15 * time.Minute

func renewalOf(lifetime time.Duration) time.Duration { return min(lifetime/2, 2*time.Minute) }

// leaseOf is what to ask for, so that the whole lifetime is left at any moment.
func leaseOf(lifetime time.Duration) time.Duration { return lifetime + renewalOf(lifetime) }

// extend reads the end before each try, since one service adds to it and the
// others would shorten it.
func (a account) extend(ctx context.Context, ref sdk.SandboxRef, lifetime time.Duration) (end time.Time, err error) {
	wanted, asked := time.Now().Add(lifetime), false
	err = retry(ctx, func(e *Error) bool { return asked && e.doubtful }, func() error {
		box, err := a.findLive(ctx, ref)
		if asked = err == nil; !asked {
			return err
		}
		if end = box.Record().EndsAt; end.IsZero() || !end.Before(wanted) {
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
		if _, err := a.extend(ctx, ref, leaseOf(lifetime)); isGone(err) {
			return
		}
	}
}

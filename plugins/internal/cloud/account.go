package cloud

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/deadline"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// handleVersion starts a handle, whose rest is the sandbox's key.
	handleVersion = "1:"
	// These two stop a service whose list has no end.
	maxPages, maxListed = 10_000, 100_000
	deleteLimit         = 2 * time.Minute
)

// account does to a service's sandboxes what needs no connection to one.
type account struct {
	Service
	title, limit string
}

func handleOf(r Record) []byte { return []byte(handleVersion + r.Key) }

// find returns the sandbox in any phase, and never another in its place.
func (a account) find(ctx context.Context, ref sdk.SandboxRef) (Box, error) {
	key, known := strings.CutPrefix(string(ref.Handle), handleVersion)
	if len(ref.Handle) > 0 && (!known || strings.Trim(key, ".") == "") {
		return nil, sdk.Failf(sdk.FailureInvalid, "the reference to the sandbox %s is corrupt, or from a later version: list the sandboxes to find it again", ref.ID)
	}
	box, err := a.Find(ctx, ref.ID, key)
	if err == nil && box.Record().Labels[LabelID] != ref.ID {
		return nil, sdk.Failf(sdk.FailureInvalid, "the %s sandbox %q was not made as %s: list the sandboxes to find that one", a.title, box.Record().Key, ref.ID)
	}
	return box, err
}

// findLive is find, with an [sdk.FailureGone] for a sandbox that has ended.
func (a account) findLive(ctx context.Context, ref sdk.SandboxRef) (Box, error) {
	box, err := a.find(ctx, ref)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, a.gone(ref.ID, "this account has none by that name")
	case err != nil:
		return nil, err
	}
	switch r := box.Record(); {
	case r.Phase != Ending && r.Phase != Ended:
		return box, nil
	case r.Reason != "":
		return nil, sdk.Failf(sdk.FailureGone, "the %s sandbox %s has failed: it is %s", a.title, ref.ID, r.describe())
	default:
		return nil, a.gone(ref.ID, "it is "+r.State)
	}
}

func (a account) gone(id, sign string) error {
	return sdk.Failf(sdk.FailureGone, "the %s sandbox %s is gone: %s. It may have been deleted or run out of time; %s", a.title, id, sign, a.limit)
}

func isGone(err error) bool { return sdk.ClassOf(err) == sdk.FailureGone }

func (r Record) describe() string {
	if r.Reason == "" {
		return r.State
	}
	return fmt.Sprintf("%s (%.1000s)", r.State, r.Reason)
}

func (a account) expose(ctx context.Context, ref sdk.SandboxRef, port uint16) (sdk.Endpoint, error) {
	box, err := a.findLive(ctx, ref)
	if err != nil {
		return sdk.Endpoint{}, err
	}
	return box.Expose(ctx, port)
}

func (a account) list(ctx context.Context) (all []sdk.Listing, err error) {
	var page []Record
	cursor, followed, seen := "", map[string]bool{}, map[string]bool{}
	for !followed[cursor] && len(followed) < maxPages && len(all) <= maxListed {
		followed[cursor] = true
		if page, cursor, err = a.List(ctx, cursor); err != nil {
			return nil, fmt.Errorf("listing sandboxes: %w", err)
		}
		for _, r := range page {
			// A sandbox that is made meanwhile can push another onto two pages.
			if id := r.Labels[LabelID]; id != "" && !seen[r.Key] {
				seen[r.Key] = true
				all = append(all, sdk.Listing{ID: id, Handle: handleOf(r), State: r.State, CreatedAt: r.CreatedAt, EndsAt: r.EndsAt})
			}
		}
		if cursor == "" {
			return all, nil
		}
	}
	return nil, fmt.Errorf("%s's list of sandboxes goes round in a circle, or has over %d pages or %d entries", a.title, maxPages, maxListed)
}

func (a account) destroy(ctx context.Context, ref sdk.SandboxRef) error {
	ctx, cancel := deadline.Ahead(ctx, deleteLimit, fmt.Errorf("%s still has it: look for it there, and delete it by hand", a.title))
	defer cancel()
	if err := a.deleteAndWait(ctx, ref); err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("deleting the sandbox %s: %w", ref.ID, err)
	}
	return nil
}

func (a account) deleteAndWait(ctx context.Context, ref sdk.SandboxRef) error {
	box, err := a.find(ctx, ref)
	if err != nil {
		return err
	}
	ref.Handle = handleOf(box.Record())
	refused := box.Delete(ctx)
	if e := passing(refused); e != nil && time.Until(e.failure.RetryAt) > 0 {
		return refused // It has said when to come back.
	}
	for pauses := (backoff{}); ; {
		if box, err = a.find(ctx, ref); err != nil || refused == nil && box.Record().Phase == Ended {
			return err
		}
		// A sandbox that is between phases may refuse for the moment.
		if phase := box.Record().Phase; refused != nil && phase != Changing && phase != Ending {
			if refused = box.Delete(ctx); refused != nil {
				return refused
			}
		}
		if err := pauses.wait(ctx, nil); err != nil {
			return err
		}
	}
}

package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// lookups give a list some seconds to show a sandbox whose answer was lost.
	lookups = 5
	// startLimit allows for a service that builds the image first.
	startLimit = 15 * time.Minute
	// noticeAfter is when a user begins to wonder.
	noticeAfter = 5 * time.Second
)

func (a account) create(ctx context.Context, request sdk.CreateRequest) (sdk.Sandbox, error) {
	lifetime := max(min(cmp.Or(request.Lifetime, defaultLifetime), maxLifetime).Round(time.Second), time.Second)
	box, err := a.createOne(ctx, Spec{
		ID: request.ID, Network: Asked{request.NetworkMode, request.AllowHosts}, Image: request.Image,
		// More could pass the plan's limit, which refuses a create but only cuts a lease short.
		Lifetime: leaseOf(min(lifetime, defaultLifetime)),
		Labels:   map[string]string{LabelOurs: "1", LabelID: request.ID, labelLifetime: strconv.Itoa(int(lifetime.Seconds()))},
	})
	if err != nil {
		return nil, fmt.Errorf("making a sandbox: %w", err)
	}
	return a.connect(ctx, arrival{id: request.ID, box: box, lifetime: lifetime, fresh: true, notify: request.Notify})
}

// createOne asks again only when the service has answered that it failed, and no
// sandbox shows. After silence or a gateway's answer, the first request may yet make one.
func (a account) createOne(ctx context.Context, spec Spec) (box Box, err error) {
	unseen := false
	err = retry(ctx, func(e *Error) bool {
		return unseen && (e.Status == http.StatusInternalServerError || e.Status == http.StatusServiceUnavailable)
	}, func() (err error) {
		unseen = false
		box, err = a.Create(ctx, spec)
		if e := passing(err); !doubtful(e) || !canSitOut(ctx, e) {
			return err
		}
		found, lookErr := a.lookFor(ctx, spec.ID, err)
		if unseen = errors.Is(lookErr, ErrNotFound); lookErr != nil {
			return err
		}
		box = found
		return nil
	})
	return box, err
}

func (a account) lookFor(ctx context.Context, id string, after error) (box Box, err error) {
	var pauses backoff
	for range lookups {
		if err := pauses.wait(ctx, after); err != nil {
			return nil, err
		}
		if box, err = a.find(ctx, sdk.SandboxRef{ID: id}); !errors.Is(err, ErrNotFound) {
			break
		}
	}
	return box, err
}

func (a account) attach(ctx context.Context, request sdk.AttachRequest) (sdk.Sandbox, error) {
	box, err := a.findLive(ctx, request.SandboxRef)
	if err != nil {
		return nil, err
	}
	lifetime := defaultLifetime
	if seconds, err := strconv.ParseInt(box.Record().Labels[labelLifetime], 10, 32); err == nil && seconds > 0 {
		lifetime = time.Duration(seconds) * time.Second
	}
	return a.connect(ctx, arrival{id: request.ID, box: box, lifetime: lifetime, notify: request.Notify})
}

// awaitRunning wakes a sandbox if it is asleep.
func (a account) awaitRunning(ctx context.Context, ref sdk.SandboxRef, box Box, notify func(string)) (_ Box, err error) {
	var pauses backoff
	began, told, woken := time.Now(), "", false
	for r := box.Record(); r.Phase != Running; r = box.Record() {
		if sleeper, ok := box.(Sleeper); ok && r.Phase == Asleep && !woken {
			if err := sleeper.Wake(ctx, defaultLifetime); err != nil {
				return nil, fmt.Errorf("waking the sandbox %s: %w", ref.ID, err)
			}
			woken = true
		}
		if waited := time.Since(began); waited > startLimit {
			return nil, fmt.Errorf("the %s sandbox %s is still %s after %v", a.title, ref.ID, r.describe(), startLimit)
		} else if waited > noticeAfter && told != r.State {
			told = r.State
			notify(fmt.Sprintf("the %s sandbox is %s", a.title, r.State))
		}
		if err := pauses.wait(ctx, nil); err != nil {
			return nil, err
		}
		if box, err = a.findLive(ctx, ref); err != nil {
			return nil, err
		}
	}
	return box, nil
}

package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// silence is how long a remote may keep us waiting. Its hooks may be slow.
var silence = watchdog.Limit{After: 5 * time.Minute, Cause: errors.New("there was no answer for five minutes")}

type remote struct {
	checkout
	name string
}

// remoteFor chooses as `git push` would.
func remoteFor(c checkout, branch string) (*remote, error) {
	config := c.repo.Config
	known := config.Names("remote")
	usual := "origin"
	if len(known) == 1 {
		usual = known[0]
	}
	name := cmp.Or(config.Get("branch."+branch+".pushremote"), config.Get("remote.pushdefault"), strings.TrimPrefix(config.Get("branch."+branch+".remote"), "."), usual)
	if !slices.Contains(known, name) || strings.HasPrefix(name, "-") {
		return nil, refusal.Errorf("there is no remote %.80q to push to: add it, or name another with `git config remote.pushDefault NAME`", name)
	}
	return &remote{checkout: c, name: name}, nil
}

func (r *remote) fetch(ctx context.Context, patterns ...string) (map[string]string, error) {
	if r.Offline {
		return nil, nil
	}
	tips, err := r.repo.Fetch(watchdog.With(ctx, silence), r.name, patterns...)
	if err != nil && ctx.Err() == nil {
		err = refusal.Errorf("the remote %s must answer without asking for a password, since nobody will be there: %w", r.name, err)
	}
	return tips, err
}

// push vets what tip has and base has not.
func (r *remote) push(ctx context.Context, base, tip, branch string) error {
	reason, err := r.Vet(ctx, base, tip)
	if reason != "" {
		err = errors.New(reason)
	} else if err == nil {
		err = r.repo.Push(watchdog.With(ctx, silence), r.name, tip, branch)
	}
	if err != nil {
		return fmt.Errorf("%s was not pushed to %s: %w", branch, r.name, err)
	}
	return nil
}

package provider

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

type box struct {
	sandbox
	toolbox
	service *service
}

func (s *service) box(record sandbox) *box { return &box{record, s.toolbox(record), s} }

func (b *box) Record() cloud.Record { return b.service.record(b.sandbox) }

// Extend searches for the longest TTL that is taken, since an organization may have
// a limit that no call tells every key.
func (b *box) Extend(ctx context.Context, lifetime time.Duration) (time.Time, error) {
	end := b.Record().EndsAt
	taken, tooLong := minutes(max(time.Until(end), 0))-1, minutes(lifetime)+1
	for ttl := tooLong - 1; ttl > taken; ttl = (taken + tooLong) / 2 {
		switch err := b.setTTL(ctx, ttl); {
		case err == nil:
			taken = ttl
		case cloud.Refused(err, http.StatusBadRequest):
			tooLong = ttl
		case cloud.Refused(err, http.StatusNotFound) && end.IsZero():
			// A server from before TTLs has ignored that of the create, too.
			return time.Time{}, fmt.Errorf("setting its TTL, for which a Daytona of your own may need an upgrade: %w", err)
		default:
			return time.Time{}, err
		}
	}
	now, err := b.current(ctx)
	return now.EndsAt, err
}

// setTTL counts from now.
func (b *box) setTTL(ctx context.Context, minutes int64) error {
	return b.service.api.Do(ctx, request(http.MethodPost, b.ID, fmt.Sprint("/ttl/", minutes)))
}

func (b *box) current(ctx context.Context) (cloud.Record, error) {
	now, err := cloud.Call[sandbox](ctx, b.service.api, request(http.MethodGet, b.ID, ""))
	return b.service.record(now), err
}

// Wake extends the TTL first, which runs on while a sandbox is stopped or starting.
func (b *box) Wake(ctx context.Context, lifetime time.Duration) error {
	if end := b.Record().EndsAt; !end.IsZero() && time.Until(end) < lifetime {
		if _, err := b.Extend(ctx, lifetime); err != nil {
			return err
		}
	}
	err := b.service.api.Do(ctx, request(http.MethodPost, b.ID, "/start"))
	if err != nil {
		// It refuses if an earlier try, or another host, has started it.
		if now, lookErr := b.current(ctx); lookErr == nil && now.Phase != cloud.Asleep {
			return nil
		}
	}
	return err
}

func (b *box) Delete(ctx context.Context) error {
	if b.DesiredState == "destroyed" {
		return nil
	}
	return b.service.api.Do(ctx, request(http.MethodDelete, b.ID, ""))
}

func (b *box) Expose(ctx context.Context, port uint16) (sdk.Endpoint, error) {
	preview, err := cloud.Call[struct{ URL, Token string }](ctx, b.service.api, request(http.MethodGet, b.ID, fmt.Sprintf("/ports/%d/preview-url", port)))
	endpoint := sdk.Endpoint{URL: preview.URL}
	if !b.Public {
		endpoint.Headers = map[string]string{"X-Daytona-Preview-Token": preview.Token}
	}
	return endpoint, err
}

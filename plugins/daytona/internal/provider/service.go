package provider

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/daytona"
	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

type service struct {
	api     *cloud.API
	options daytona.Options
}

type createRequest struct {
	settings
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	// TTL is the lease, and all that ends a sandbox. The three are in minutes.
	TTL int64 `json:"ttlMinutes"`
	// AutoStop is 0, for never: to Daytona a sandbox with a busy process is idle.
	AutoStop int `json:"autoStopInterval"`
	// AutoDelete is -1, for never: 0 would lose the work of a sandbox that is stopped.
	AutoDelete int `json:"autoDeleteInterval"`
}

// sandbox is Daytona's record. DesiredState changes at once, and State follows.
type sandbox struct {
	ID, State, DesiredState, ErrorReason string
	Labels                               map[string]string
	Public                               bool
	CreatedAt, AutoDestroyAt             string
	ToolboxProxyURL                      string
}

func (s *service) Create(ctx context.Context, spec cloud.Spec) (cloud.Box, error) {
	o := s.options
	if spec.Image != "" {
		o.Image, o.Snapshot = spec.Image, ""
	}
	settings, err := settingsOf(o, spec.Network)
	if err != nil {
		return nil, err
	}
	body := createRequest{settings: settings, Name: cloud.NamePrefix + spec.ID, Labels: spec.Labels, TTL: minutes(spec.Lifetime), AutoDelete: -1}
	made, err := cloud.Call[sandbox](ctx, s.api, cloud.Request{Method: http.MethodPost, Path: "/sandbox", Body: cloud.JSON(body)})
	return s.box(made), err
}

func (s *service) Find(ctx context.Context, id, key string) (cloud.Box, error) {
	found, err := cloud.Call[sandbox](ctx, s.api, request(http.MethodGet, cmp.Or(key, cloud.NamePrefix+id), ""))
	if cloud.Refused(err, http.StatusNotFound) || found.State == "destroyed" && found.ErrorReason == "" {
		return nil, cloud.ErrNotFound
	}
	return s.box(found), err
}

func (s *service) List(ctx context.Context, cursor string) (page []cloud.Record, next string, err error) {
	query := url.Values{"labels": {string(cloud.JSON(map[string]string{cloud.LabelOurs: "1"}))}}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	answer, err := cloud.Call[struct {
		Items      []sandbox
		NextCursor string
	}](ctx, s.api, cloud.Request{Method: http.MethodGet, Path: "/sandbox", Query: query})
	for _, item := range answer.Items {
		if item.State != "destroyed" {
			page = append(page, s.record(item))
		}
	}
	return page, answer.NextCursor, err
}

func (s *service) record(b sandbox) cloud.Record {
	return cloud.Record{
		Key: b.ID, Labels: b.Labels, Phase: b.phase(), State: b.State, Reason: b.ErrorReason,
		CreatedAt: s.time(b.CreatedAt), EndsAt: s.time(b.AutoDestroyAt),
	}
}

func (b sandbox) phase() cloud.Phase {
	switch state, desired := b.State, b.DesiredState; {
	case state == "destroyed", state == "error", state == "build_failed":
		return cloud.Ended
	case state == "destroying", desired == "destroyed":
		return cloud.Ending
	case state == "started" && desired != "stopped" && desired != "paused":
		return cloud.Running
	case (state == "stopped" || state == "paused" || state == "archived") && desired != "started":
		return cloud.Asleep
	}
	return cloud.Changing
}

func (s *service) time(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text) // It is zero if there is none.
	return s.api.HostTime(t)
}

// request is for one sandbox, by its id or name.
func request(method, sandbox, path string) cloud.Request {
	return cloud.Request{Method: method, Path: "/sandbox/" + url.PathEscape(sandbox) + path, Repeatable: true}
}

// minutes rounds up, and never to 0, which as a TTL is for ever.
func minutes(d time.Duration) int64 { return max(int64((d-1)/time.Minute)+1, 1) }
